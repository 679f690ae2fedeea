"""What the gate's tests share."""

import fcntl
import os
import select
import shlex
import subprocess
import sys
import termios
import time

REFUSED = 126
BACKUP, REPORT, SYNC = "0 3 * * * echo backup\n", "0 4 * * * echo report\n", "0 5 * * * echo sync\n"
# The tests may themselves run below an agent, whose process would be taken for the caller.
NO_HOSTS = "import vitals_agents.hosts.markers as m; m.MARKERS = ()"


def append(job):
    return f"(crontab -l 2>/dev/null; printf %s {shlex.quote(job)}) | crontab -"


def install(table):
    return f"printf %s {shlex.quote(table)} | crontab -"


def as_agent(machine, table=None):
    """Make every call come from one agent, and put `table` in place behind the shims' back."""
    machine.env["VITALS_ACTOR"] = "ann"
    if table is not None:
        machine.outside(install(table))
    return machine


def refused(machine, script, **options):
    before = machine.table()
    done = machine.sh(script, **options)
    assert (done.returncode, done.stdout) == (REFUSED, ""), done.stderr
    assert "Traceback" not in done.stderr
    assert machine.table() == before
    return done.stderr


def patched(machine, code, command):
    """A command line that enters the gate as the shim of `command` does, once `code` has run."""
    program = f"{code}\nfrom vitals.shim_entry import main; main()"
    return shlex.join([sys.executable, "-c", program, command, str(machine.bin / command), ":"])


def recording_systemctl(machine):
    """Returns a function that lists the changes which reached the stand-in."""
    machine.program(
        "systemctl",
        '#!/bin/sh\ncase " $* " in *" show "* | *" list-"*) exit 1 ;; esac\necho "$*" >>"$HOME/calls"\n',
    )
    calls = machine.home / "calls"
    calls.touch()
    return lambda: calls.read_text().splitlines()


def on_terminal(machine, script, answer=None, meanwhile=None):
    """The exit status and all that was shown. `answer` is typed at the first question."""
    ours, theirs = os.openpty()
    process = subprocess.Popen(
        ["/bin/sh", "-c", script],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=machine.env,
        cwd=machine.home,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    shown, deadline = b"", time.monotonic() + 60
    try:
        while time.monotonic() < deadline:
            ended = process.poll() is not None
            if select.select([ours], [], [], 0.02)[0]:
                shown += os.read(ours, 4096)
            elif ended:
                break
            if answer is not None and b"[y/N]" in shown:
                if meanwhile:
                    meanwhile()
                os.write(ours, answer)
                answer = None
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
    return process.wait(), shown.decode()
