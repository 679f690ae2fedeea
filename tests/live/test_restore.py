"""Undo and restore through the shims, on real cron and a real user manager."""

from tests.support.machine import Machine
from tests.support.reverting import A, acting_as, fails, snapshot, write

TIMER = "[Timer]\nOnCalendar=2099-01-01\n[Install]\nWantedBy=timers.target\n"
JOB = "[Service]\nType=oneshot\nExecStart=/bin/touch %h/ran\n"


def test_cron_gives_back_exact_bytes(home):
    machine = acting_as(Machine(home, real=True))
    taken = [(snapshot(machine), None)]
    for table in ("", "# caf\udce9\n\n" + A, "@daily echo a\r\n@daily tr -d '\\r'\n"):
        write(machine, table)
        taken.append((snapshot(machine), table))
    for wanted, table in (taken[1], taken[3], taken[0], taken[2]):
        machine.ok(f"vitals restore {wanted}")
        # Debian's listing spells a carriage return out, so the table is read as an editor gets it.
        assert (machine.table() and machine.outside("VISUAL=cat crontab -e")) == table


def with_timer(home):
    machine, folder = acting_as(Machine(home, real=True)), home / ".config/systemd/user"
    folder.mkdir(parents=True, exist_ok=True)
    for name in "ab":
        (folder / f"{name}.timer").write_text(TIMER)
        (folder / f"{name}.service").write_text(JOB)
    machine.outside("systemctl --user enable --now a.timer")
    machine.ok("vitals refresh")
    return machine, folder


def state(machine, unit):
    return machine.sh(f"systemctl --user is-enabled {unit}; systemctl --user is-active {unit}").stdout.split()


def test_disabling_is_undone_and_restored_and_anothers_unit_stays(home):
    machine, _ = with_timer(home)
    first = snapshot(machine)
    machine.ok("systemctl --user disable --now a.timer")
    machine.ok("vitals refresh && systemctl --user enable --now b.timer", VITALS_ACTOR="bob")
    machine.ok("vitals undo")
    assert state(machine, "a.timer") == state(machine, "b.timer") == ["enabled", "active"]
    machine.ok("systemctl --user disable --now a.timer")
    assert "--yes" in fails(machine, f"vitals restore {first}")
    machine.ok(f"vitals restore {first} --yes")
    assert state(machine, "a.timer") == ["enabled", "active"]
    assert state(machine, "b.timer") == ["disabled", "inactive"]
    assert not (home / "ran").exists()


def test_hand_edits_are_undone_with_their_reload(home):
    machine, folder = with_timer(home)
    first = snapshot(machine)
    for edit, back in (
        ("sed -i s/2099/2098/ a.timer", "undo"),
        ("rm a.timer a.service", "undo"),
        ("sed -i s/2099/2097/ a.timer", f"restore {first}"),
    ):
        machine.ok(f"cd {folder} && {edit} && systemctl --user daemon-reload && vitals {back}")
        assert ((folder / "a.timer").read_text(), (folder / "a.service").read_text()) == (TIMER, JOB)
        assert "2099" in machine.ok("systemctl --user show -p TimersCalendar a.timer")
        assert state(machine, "a.timer") == ["enabled", "active"]
    assert not (home / "ran").exists()


def test_a_stop_that_does_not_wait_is_undone(home):
    machine, folder = with_timer(home)
    (folder / "slow.service").write_text("[Service]\nExecStart=/bin/sleep 600\nExecStop=/bin/sleep 2\n")
    machine.ok("systemctl --user daemon-reload && systemctl --user start slow")
    machine.ok("systemctl --user stop --no-block slow && sleep 3 && vitals undo")
    assert state(machine, "slow.service") == ["static", "active"]
