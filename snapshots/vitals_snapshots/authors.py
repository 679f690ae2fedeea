"""Who made each job, from the journal. The answer is kept, so that only new lines are read."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from vitals_core.files import read_record, write_record
from vitals_core.paths import state_dir
from vitals_snapshots.store import journal
from vitals_snapshots.store.journal import Entry, Noted

_VERSION = 1
# Putting a job back does not make it yours.
_PUTS_BACK = ("undo", "restore", "retire")


class Made(NamedTuple):
    seq: int
    time: float
    kind: str
    actor: str
    host: str | None
    session: str | None
    cwd: str | None


def _path() -> Path:
    return state_dir() / "authors.json"


def index() -> dict[tuple[str, str], Made]:
    """Keyed by source and by the key of the line, unit or label."""
    tip = journal.tip()
    kept = read_record(_path(), _VERSION) or {}
    if kept.get("line", 0) > tip.line:
        kept = {}
    known = {(source, key): Made(*made) for source, key, made in kept.get("authors", ())}
    if kept.get("line", 0) == tip.line:
        return known
    for entry in reversed(list(journal.entries(kept.get("line", 0)))):
        for change in entry.changes if entry.kind not in _PUTS_BACK else ():
            if made := _credit(known.get((change.source, change.key)), entry, change):
                known[change.source, change.key] = made
    with contextlib.suppress(OSError):
        write_record(
            _path(), _VERSION, {"line": tip.line, "authors": [[*key, made] for key, made in known.items()]}
        )
    return known


def _credit(earlier: Made | None, entry: Entry, change: Noted) -> Made | None:
    """A file that appears by hand is first credited to nobody, and then to whoever puts it to work."""
    actions = set(change.action.replace(",", " ").split())
    defines = bool(actions & {"added", "created"})
    activates = bool(actions & {"enabled", "started", "loaded"})
    claims = activates and entry.kind != "observed" and (earlier is None or earlier.kind == "observed")
    if not defines and not claims:
        return None
    return Made(entry.seq, entry.time, entry.kind, entry.actor, entry.host, entry.session, entry.cwd)
