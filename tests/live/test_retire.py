from tests.support.machine import Machine


def test_one_retire_clears_cron_and_systemd_and_one_undo_brings_both_back(home):
    machine = Machine(home, real=True)
    units = home / ".config/systemd/user"
    units.mkdir(parents=True)
    (units / "scraper.service").write_text("[Service]\nType=oneshot\nExecStart=/bin/true\n")
    (units / "scraper.timer").write_text("[Timer]\nOnCalendar=yearly\n[Install]\nWantedBy=timers.target\n")
    table = "0 1 1 1 * echo scraper\n0 2 1 1 * date\n"
    machine.outside("crontab - && systemctl --user enable --now scraper.timer", stdin=table.encode())

    machine.ok("vitals shadow scraper && vitals retire scraper --yes")
    assert machine.table() == "0 2 1 1 * date\n"
    assert not list(units.rglob("scraper*"))
    assert machine.json("shadow scraper") == []
    assert [entry["kind"] for entry in machine.json("log")] == ["retire"]

    machine.ok("vitals undo")
    assert machine.table() == table
    state = machine.ok("systemctl --user is-enabled scraper.timer; systemctl --user is-active scraper.timer")
    assert state.split() == ["enabled", "active"]
