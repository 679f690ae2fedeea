import time

from tests.support.machine import Machine
from tests.support.service import INSTALL, has_run, observed, until
from vitals_gatekeeper.service import status
from vitals_snapshots.store import journal


def installed(home):
    machine = Machine(home, real=True)
    machine.ok("vitals snapshot && python -", stdin=INSTALL.encode(), VITALS_ACTOR="ada")
    until(lambda: has_run("observe") and status.read()["buses"].get("systemd"))
    units = home / ".config/systemd/user"
    (units / "a.service").write_text("[Service]\nExecStart=/bin/true\n")
    (units / "a.timer").write_text("[Timer]\nOnCalendar=yearly\n[Install]\nWantedBy=timers.target\n")
    until(lambda: observed("a.timer", "added"))
    return machine


def test_outside_changes_are_journaled_and_gated_ones_only_once(home):
    machine = installed(home)
    machine.outside("systemctl --user start a.timer")
    until(lambda: observed("a.timer", "started"))
    machine.outside("systemd-run --user --unit=b --on-calendar=yearly /bin/true")
    until(lambda: observed("b.timer"))
    machine.outside("echo '1 1 1 1 * echo outside' | crontab -")
    until(lambda: observed("echo outside"))
    line = journal.tip().line
    machine.ok(
        "set -e; vitals refresh; for n in 1 2 3; do systemctl --user disable --now a.timer;"
        'systemctl --user enable --now a.timer; (crontab -l; echo "$n 2 1 1 * true") | crontab -; done'
    )
    time.sleep(4)
    assert [entry.kind for entry in journal.entries(line)] == ["change"] * 9
    settled = status.read()["steps"]["observe"], journal.tip()
    time.sleep(3)
    assert (status.read()["steps"]["observe"], journal.tip()) == settled
    machine.ok(f"vitals undo {observed('echo outside')[0].seq} --yes")
    assert "outside" not in machine.table()


def test_it_survives_a_bus_restart_and_is_started_and_stopped_on_the_record(home):
    machine = installed(home)
    pid = status.read()["pid"]
    machine.ok("python -", stdin=INSTALL.encode())
    machine.outside("systemctl --user stop dbus.socket dbus.service")
    until(lambda: not status.read()["buses"]["systemd"])
    machine.outside("systemctl --user start a.timer")
    until(lambda: observed("a.timer", "started"))
    machine.outside("systemctl --user start dbus.socket dbus.service")
    until(lambda: status.read()["buses"]["systemd"])
    assert machine.json("service status")["pid"] == pid
    stop = "from vitals_installer.service_unit import deactivate; assert deactivate() == []"
    machine.ok(f"python -c '{stop}'", VITALS_ACTOR="ada")
    assert not status.is_running()
    assert "Result=success" in machine.ok("systemctl --user show vitals.service -p Result")
    ours = [e for e in journal.entries() if any(c.subject == "vitals.service" for c in e.changes)]
    assert [(entry.kind, entry.actor) for entry in ours] == [("change", "ada")] * 2
