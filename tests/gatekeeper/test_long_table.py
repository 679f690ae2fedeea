from tests.gatekeeper.gates import BACKUP, as_agent, refused


def test_a_table_of_too_many_lines_is_refused(machine):
    said = refused(as_agent(machine, BACKUP), "yes '#' | head -n 20001 | crontab -")
    assert "more than 20,000 lines" in said
