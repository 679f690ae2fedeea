"""What the gate says. Each message is written for an agent that will read nothing else."""

import contextlib
import errno
import os
from collections.abc import Sequence

from vitals_core.errors import VitalsError, cause
from vitals_core.paths import state_dir, tilde
from vitals_core.redact import shown
from vitals_core.words import capped, clipped, counted
from vitals_gatekeeper.gate.verdict import Stale
from vitals_snapshots.model import JobChange
from vitals_snapshots.store import Busy

APPEND = "(crontab -l; echo 'JOB') | crontab -"
_MOST_LISTED = 20
_LINE_WIDTH = 200
_CURES = {
    "raced": "Run the whole command again, or the script that holds it, so that it reads the table afresh.",
    "wipe": "If you mean that, run the same command again.",
}


def say(lines: Sequence[str]) -> None:
    """Trouble with stderr must not change what happens to the command."""
    with contextlib.suppress(OSError):
        os.write(2, "".join(f"{line}\n" for line in lines).encode("utf-8", "backslashreplace"))


def listed(lines: Sequence[str]) -> list[str]:
    kept = [clipped(shown(line), _LINE_WIDTH) for line in lines[:_MOST_LISTED]]
    return capped([*kept, *lines[_MOST_LISTED:]], _MOST_LISTED)


def not_done(command: str, why: str) -> str:
    return f"vitals: {'crontab not changed' if command == 'crontab' else command + ' not run'}: {why}"


def casualties(removed: Sequence[str]) -> list[str]:
    return [f"This would remove {counted(len(removed), 'job')}:", *listed(removed)] if removed else []


def refusal(command: str, stale: Stale, removed: Sequence[str]) -> list[str]:
    cure = _CURES.get(stale.rule, "Run `vitals refresh`, then retry.")
    lines = [not_done(command, f"{shown(stale.why)}. {cure}"), *casualties(removed)]
    return [*lines, f"To add a job and keep the others: {APPEND}"] if command == "crontab" else lines


def fault(error: Exception) -> str:
    return f"internal error ({clipped(shown(f'{type(error).__name__}: {error}'), _LINE_WIDTH)})"


def trouble(error: Exception) -> str:
    """Why no snapshot can be taken, and the way out."""
    if isinstance(error, Busy):
        return f"{error}. Try again shortly."
    if isinstance(error, VitalsError):
        return shown(str(error))
    if not isinstance(error, OSError):
        return f"{fault(error)}. The real program, called by its full path, works without vitals."
    where = f"{shown(tilde(state_dir()))} cannot be written ({cause(error)})."
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"{where} The disk is full: free some space, then retry."
    return f"{where} In an agent's sandbox, run this outside it, or let the sandbox write to that folder."


def removal(changes: Sequence[JobChange], seq: int) -> list[str]:
    removed = [change.subject for change in changes if change.removes_job]
    if not removed:
        return []
    return [
        f"vitals: this removed {counted(len(removed), 'job')}. To undo: vitals undo {seq}",
        *listed(removed),
    ]
