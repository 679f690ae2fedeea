"""Run the suite with no agent or scheduler above it.

The gate knows a caller by its ancestors, so under an agent's shell every test would be that agent. An orphan
has no such ancestors, and it keeps the terminal and the process group, so Ctrl-C and pdb still work.
"""

import contextlib
import os
import signal

from vitals_gatekeeper.gate import callers


def is_needed():
    return callers.current({}).kind != "person"


def become_orphan():
    """Returns in the orphan, with a function that takes its exit status. The original waits for that."""
    reader, writer = os.pipe()
    if parent := os.fork():
        os.close(writer)
        os.waitpid(parent, 0)
        os._exit(_status_from(reader))
    if os.fork():
        os._exit(0)
    os.close(reader)

    def tell(number):
        with contextlib.suppress(BrokenPipeError):
            os.write(writer, b"%d\n" % number)

    tell(os.getpid())
    return tell


def _status_from(reader):
    with open(reader, "rb") as told:
        orphan = int(told.readline())
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda number, _: os.kill(orphan, number))
        return int(told.readline() or 1)
