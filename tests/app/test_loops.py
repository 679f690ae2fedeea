from tests.support.played import play, sh


def test_a_finding_is_priced_redacted_and_outlives_its_log(machine):
    secret = "ghp_" + "a1B2" * 9
    log = play(machine.home, [sh(f"deploy --token {secret} \x1b[2J", "no such target", True)] * 21)
    (row,) = machine.json("loops")
    assert (row["session"], row["kind"], row["count"]) == ("s1", "same_command", 21)
    assert (row["tokens"], row["usd"], row["seconds"]) == (20_000, 0.028, 101)
    text = machine.ok("vitals loops")
    assert "21x same command: deploy" in text
    assert secret not in text + row["repeated"]
    assert "\x1b" not in text
    assert machine.json("loops --host codex") == []
    log.unlink()
    assert "its log is gone" in machine.ok("vitals loops")
