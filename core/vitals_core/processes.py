"""Who a process is and where it came from.

Linux is read from /proc: psutil costs two Python starts to import, and its start times there run
early by up to a second, which would reorder commands. Elsewhere psutil does the work.
"""

import os
import sys
import time
from typing import NamedTuple

_MAX_ANCESTORS = 64


class Process(NamedTuple):
    """`start` is on the scale of `clock()`; with `pid` it names one process for good."""

    pid: int
    start: float
    parent: int
    name: str


def clock() -> float:
    """Now, on the clock that process start times use."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    else:
        return time.time()


def process(pid: int) -> Process | None:
    """None once it has ended, even if its parent has not yet collected it."""
    return _from_proc(pid) if sys.platform == "linux" else _from_psutil(pid)


def _from_proc(pid: int) -> Process | None:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            head, _, tail = file.readall().rpartition(b") ")
    except OSError:
        return None
    fields = tail.split()
    if len(fields) < 20 or fields[0] == b"Z":
        return None
    start = int(fields[19]) / os.sysconf("SC_CLK_TCK")
    return Process(pid, start, int(fields[1]), os.fsdecode(head.partition(b"(")[2]))


def _from_psutil(pid: int) -> Process | None:
    import psutil

    try:
        found = psutil.Process(pid)
        if found.status() == psutil.STATUS_ZOMBIE:
            return None
        return Process(pid, found.create_time(), found.ppid(), found.name())
    except psutil.Error:
        return None


def command_line(pid: int) -> list[str]:
    if sys.platform == "linux":
        try:
            with open(f"/proc/{pid}/cmdline", "rb", buffering=0) as file:
                return os.fsdecode(file.readall()).rstrip("\0").split("\0")
        except OSError:
            return []
    else:
        import psutil

        try:
            return psutil.Process(pid).cmdline()
        except psutil.Error:
            return []


def lineage() -> list[Process]:
    """This process, its parent, and so on up, as far as they can be seen."""
    chain: list[Process] = []
    pid = os.getpid()
    while pid > 0 and len(chain) < _MAX_ANCESTORS and (found := process(pid)):
        chain.append(found)
        pid = found.parent
    return chain


def is_alive(pid: int, start: float) -> bool:
    found = process(pid)
    return found is not None and found.start == start
