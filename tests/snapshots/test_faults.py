"""Whatever happens to the store, the crontab is whole, the gate works, and `verify` tells the truth."""

import itertools
import json
import shlex
import subprocess
import sys

import pytest

from tests.support.reverting import A, B, C, acting_as, fails, snapshot, write
from vitals_shims.shims import write_shims
from vitals_snapshots import history
from vitals_snapshots.store import journal, upkeep

# Stands in for the shims' interpreter, and fails at the numbered sync: every durable write has one.
FAULTY_PYTHON = """#!{python} -I
import errno, itertools, os, sys
sync, count = os.fsync, itertools.count(1)
def faulty(descriptor):
    if next(count) == int(os.environ.get("FAULT_AT", 0)):
        open("faulted", "w").close()
        if os.environ["FAULT"] == "kill":
            os.kill(os.getpid(), 9)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    sync(descriptor)
os.fsync = faulty
code, sys.argv = sys.argv[3], ["-c", *sys.argv[4:]]
exec(code)
"""


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_fault_at_each_step_of_a_write(machine, monkeypatch, fault):
    monkeypatch.setenv("PATH", machine.plain_path)
    machine.program("faulty", FAULTY_PYTHON.format(python=sys.executable))
    write_shims(machine.shims, str(machine.bin / "faulty"))
    write(machine, A)
    applied = set()
    for step in itertools.count(1):
        old = machine.table()
        new = f"{old}@daily /bin/echo {step}\n"
        done = machine.sh("crontab -", stdin=new.encode(), VITALS_BYPASS="1", FAULT=fault, FAULT_AT=str(step))
        if not (machine.home / "faulted").exists():
            break
        (machine.home / "faulted").unlink()
        now = machine.table()
        applied.add(now == new)
        assert now in (old, new)
        assert fault == "kill" or done.returncode == (0 if now == new else 126)
        with history.observed(["cron"]) as seen:
            assert not seen.tip.open
        assert upkeep.verify().problems == []
        noted = [change.subject for entry in journal.entries() for change in entry.changes]
        assert noted.count(f"@daily /bin/echo {step}") == (now == new)
    assert (done.returncode, machine.table(), applied) == (0, new, {True, False})


def test_a_disk_that_is_really_full(machine):
    machine.state.mkdir(parents=True)
    mount = f"mount -t tmpfs -o size=256k,mode=700 tmpfs {machine.state}"
    if subprocess.run(f"unshare -m {mount}", shell=True, capture_output=True).returncode:
        pytest.skip("needs a private mount namespace")
    write(acting_as(machine), A)
    (machine.home / "big").write_text(A + "".join(f"# {n}\n" for n in range(900)))
    script = f"""{mount} && vitals refresh >/dev/null; cat /dev/zero >{machine.state}/filler 2>/dev/null
        for n in 1 2 3 4 5 6 7 8; do echo "# $n" >>big; cp table was; crontab big || break; done
        cmp table was && rm {machine.state}/filler && vitals refresh && crontab big && vitals verify"""
    done = machine.sh(f"unshare -m sh -c {shlex.quote(script)}")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "no snapshot can be taken" in done.stderr


@pytest.mark.parametrize(("cut", "sound"), [("end", True), ("middle", False)])
def test_a_torn_journal_line(machine, cut, sound):
    write(acting_as(machine), A)
    write(machine, A + B)
    lines = journal.path().read_bytes().splitlines(keepends=True)
    torn = [*lines[:-1], lines[-1][:50]] if cut == "end" else [lines[0], lines[1][:50] + b"\n", *lines[2:]]
    journal.path().write_bytes(b"".join(torn))
    write(machine, A + B + C)
    verdict = json.loads(machine.sh("vitals verify --json").stdout)
    assert (verdict["ok"], len(verdict["notes"])) == (sound, 1)
    machine.ok("vitals undo && vitals undo")
    assert machine.table() == A


@pytest.mark.parametrize("folder", ["blobs", "snapshots"])
@pytest.mark.parametrize("harm", ["garbled", "deleted"])
def test_damage_is_reported_and_never_restored(machine, folder, harm):
    write(acting_as(machine), A)
    first = snapshot(machine)
    write(machine, A + B)
    for path in (machine.state / folder).iterdir():
        path.unlink() if harm == "deleted" else path.write_bytes(b"junk\n")
    assert first in fails(machine, "vitals verify")
    for command in ("undo", f"restore {first} --yes"):
        fails(machine, f"vitals {command}")
    assert machine.table() == A + B
    machine.ok("vitals refresh && (crontab -l; cat) | crontab - && vitals undo", stdin=C.encode())
    assert machine.table() == A + B
