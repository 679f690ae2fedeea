import pytest

from tests.gatekeeper.gates import (
    BACKUP,
    REPORT,
    SYNC,
    append,
    as_agent,
    install,
    patched,
    recording_systemctl,
    refused,
)
from vitals_snapshots.store.lock import StateLock


def failing(module, function):
    return f"import {module} as m; m.{function} = lambda *_, **__: 1 / 0"


@pytest.mark.parametrize("looked", [True, False])
def test_a_full_disk_refuses_all_but_stop_and_kill(machine, looked):
    as_agent(machine, BACKUP)
    machine.program(
        "systemctl", '#!/bin/sh\ncase $2 in stop | kill | start) echo "$2" ;; *) exit 1 ;; esac\n'
    )
    machine.ok("vitals refresh", VITALS_ACTOR="ann" if looked else "bob")
    for script in (append(SYNC), "systemctl --user start a"):
        said = refused(machine, f"ulimit -f 0; {script}")
        assert "disk is full" in said
        assert "vitals refresh" not in said
    for verb in ("stop", "kill"):
        done = machine.sh(f"ulimit -f 0; systemctl --user {verb} a")
        assert (done.returncode, done.stdout, "not recorded" in done.stderr) == (0, f"{verb}\n", True)
    assert machine.ok("ulimit -f 0; crontab -l") == BACKUP


def test_power_verbs_pass_with_no_look_and_no_state(machine):
    calls = recording_systemctl(as_agent(machine))
    stand_in = f"PATH={machine.shims}:{machine.bin}"
    machine.ok(f"touch .local; {stand_in}; systemctl reboot && systemctl -i poweroff && systemctl suspend")
    assert calls() == ["reboot", "-i poweroff", "suspend"]


@pytest.mark.parametrize(
    "fault",
    [
        ("vitals_gatekeeper.gate.callers", "current"),
        ("vitals_gatekeeper.gate.checks", "staleness"),
        ("vitals_snapshots.store.journal", "append_entry"),
    ],
)
def test_an_internal_error_before_the_write_leaves_the_table(machine, fault):
    as_agent(machine, BACKUP).ok("vitals refresh")
    write = f"printf '{BACKUP}{SYNC}' | {patched(machine, failing(*fault), 'crontab')} -"
    assert "internal error (ZeroDivisionError" in refused(machine, write)


@pytest.mark.parametrize(
    "fault",
    [
        ("vitals_gatekeeper.gate.checks", "staleness"),
        ("vitals_snapshots.journaled", "_record_outcome"),
        ("vitals_gatekeeper.gate.checks", "note_own_write"),
        ("vitals_gatekeeper.gate.messages", "removal"),
    ],
)
def test_stop_runs_exactly_once_whenever_an_internal_error_strikes(machine, fault):
    calls = recording_systemctl(as_agent(machine))
    done = machine.sh(f"vitals refresh && {patched(machine, failing(*fault), 'systemctl')} --user stop a")
    assert (done.returncode, calls()) == (0, ["--user stop a"])
    assert "internal error" in done.stderr


def test_a_write_whose_outcome_was_not_recorded_succeeds_and_can_be_undone(machine):
    gate = patched(machine, failing("vitals_snapshots.journaled", "_record_outcome"), "crontab")
    as_agent(machine, BACKUP).ok(f"vitals refresh && printf '{BACKUP}{SYNC}' | {gate} -")
    assert machine.table() == BACKUP + SYNC
    machine.ok("vitals refresh && vitals undo")
    assert machine.table() == BACKUP


def test_a_crontab_that_outlives_a_killed_gate_cannot_overwrite_the_next_write(machine):
    as_agent(machine, BACKUP).ok("vitals refresh; cp bin/crontab bin/plain")
    dawdle = '[ "$1$SLOW" = -1 ] && { kill -9 $PPID; sleep 1; }'
    machine.program(
        "crontab", f'#!/bin/sh\n{dawdle}\nplain "$@" || exit\n[ "$1$SLOW" != -1 ] || touch ended\n'
    )
    machine.ok(
        f"(export SLOW=1; {install(BACKUP + REPORT)}); vitals refresh && {append(SYNC)} && "
        "until [ -e ended ]; do sleep 0.05; done"
    )
    assert machine.table() == BACKUP + REPORT + SYNC


def test_a_held_lock_delays_no_read_and_a_write_only_for_a_while(machine):
    as_agent(machine, BACKUP).ok("vitals refresh")
    gate = patched(machine, "import vitals_snapshots.store.lock as lock; lock.WAIT_SECONDS = 0.1", "crontab")
    with StateLock().held():
        assert machine.table() == BACKUP
        assert "Try again shortly" in refused(machine, f"{gate} -r")


@pytest.mark.parametrize("ending", ["exit 7", "kill -TERM $$"])
def test_an_allowed_command_behaves_as_it_does_without_vitals(machine, ending):
    echoes = 'printf "<%s>" "$@"; cat; env | grep -v ^PATH= | sort; echo oh >&2'
    script = f'[ "$2" = start ] || exit 1; {echoes}; {ending}'
    machine.program("systemctl", f"#!/bin/sh\n{script}\n")
    as_agent(machine).ok("vitals refresh")
    call = "exec systemctl --user start 'a b' ''"
    gated, plain = (
        machine.sh(call, stdin=b"in", LANG="C", PATH=path)
        for path in (machine.env["PATH"], machine.plain_path)
    )
    assert (gated.returncode, gated.stdout, gated.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    assert machine.json("log")[0]["argv"][:3] == ["systemctl", "--user", "start"]
