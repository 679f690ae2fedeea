"""What an agent's session, with its subagents, did in one work tree."""

import functools
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vitals_agents.health import runners
from vitals_agents.health.changes import is_machine_made

_FAMILY = """
    WITH RECURSIVE family(id) AS (
        SELECT :id UNION SELECT sessions.id FROM sessions JOIN family ON parent = family.id
    )
"""
_EDGE = """
    (SELECT {0}(moment) FROM (
        SELECT {0}(time) AS moment FROM calls WHERE session = s.id UNION ALL
        SELECT {0}(time) FROM requests WHERE session = s.id UNION ALL
        SELECT {0}(time) FROM marks WHERE session = s.id
    ))
"""
_CALLS = f"""
    {_FAMILY} SELECT calls.key, calls.time, target, cwd
    FROM calls JOIN sessions ON sessions.id = session JOIN results USING (key)
    WHERE session IN family AND kind = :kind AND calls.time >= :since
    AND (outcome = 'ok' OR outcome = 'failed' AND kind = 'shell') ORDER BY calls.time DESC, calls.rowid DESC
"""
_WIDER_SESSIONS = 20


class Session(NamedTuple):
    id: int
    name: str
    host: str
    cwd: str | None
    began: float
    ended: float


class Tested(NamedTuple):
    """Of the shell commands, `gone` are no longer in their log, and there was no time for `unread`."""

    runs: Sequence[runners.Run] = ()
    gone: int = 0
    unread: int = 0


def described(db: sqlite3.Connection, session: int) -> Session:
    about = db.execute("SELECT name, host, cwd FROM sessions WHERE id = ?", (session,)).fetchone()
    began, ended = db.execute(
        f"{_FAMILY} SELECT min({_EDGE.format('min')}), max({_EDGE.format('max')}) FROM family AS s",
        {"id": session},
    ).fetchone()
    return Session(session, about[0], about[1], about[2], began or 0, ended or 0)


def latest(db: sqlite3.Connection, root: Path) -> Session | None:
    """The last to be active of those that began in the work tree, or began above it and edited it."""
    place = functools.cache(lambda cwd: _place(root, cwd))
    rows = db.execute("SELECT id, cwd FROM sessions WHERE parent IS NULL AND cwd IS NOT NULL").fetchall()
    near = [(session, place(cwd)) for session, cwd in rows if place(cwd)]
    ended = f"SELECT {_EDGE.format('max')} FROM sessions AS s WHERE id = ?"
    dated = [(db.execute(ended, (session,)).fetchone()[0] or 0, session, where) for session, where in near]
    tried = 0
    for moment, session, where in sorted(dated, reverse=True):
        tried += where == "above"
        if moment and (where == "inside" or (tried <= _WIDER_SESSIONS and edits(db, session, root))):
            return described(db, session)
    return None


def edits(db: sqlite3.Connection, session: int, root: Path, since: float = 0) -> Counter[str]:
    """Edits that succeeded, by file."""
    rows = db.execute(_CALLS, {"id": session, "kind": "edit", "since": since})
    found: Counter[str] = Counter()
    for (cwd, target), count in Counter((cwd, target) for _, _, target, cwd in rows if target).items():
        path = _inside(root, os.path.join(cwd or root, target))
        if path and not is_machine_made(path):
            found[path] += count
    return found


def tested(db: sqlite3.Connection, session: Session, root: Path, seconds: float, since: float = 0) -> Tested:
    """Oldest first. When time is short, it is the newest commands that are read."""
    from vitals_agents import transcripts

    rows = db.execute(_CALLS, {"id": session.id, "kind": "shell", "since": since}).fetchall()
    runs: list[runners.Run] = []
    gone, deadline = 0, time.process_time() + seconds
    for done, (key, moment, _, cwd) in enumerate(rows):
        if time.process_time() > deadline:
            return Tested(runs[::-1], gone, len(rows) - done)
        command = transcripts.call_input(db, key)
        gone += command is None
        if command and (chosen := runners.selection(command)):
            folder, chosen = _folder_and_rest(chosen, cwd or session.cwd or str(root))
            if (inside := _inside(root, folder)) is not None:
                chosen = chosen if inside == "." else f"cd {inside} && {chosen}"
                runs += runners.runs_in(transcripts.call_output(db, key) or "", chosen, moment)
    return Tested(runs[::-1], gone)


def project_of(session: Session, asked: Path) -> Path:
    """A session that began above `asked`, in no repository, may have worked in it."""
    if session.cwd is None:
        return asked
    began = Path(session.cwd)
    has_own = any(os.path.lexists(folder / ".git") for folder in (began, *began.parents))
    return asked if not has_own and asked.resolve().is_relative_to(began.resolve()) else began


def _folder_and_rest(chosen: str, cwd: str) -> tuple[str, str]:
    if not chosen.startswith("cd "):
        return cwd, chosen
    step, _, rest = chosen.partition(" && ")
    return os.path.join(cwd, os.path.expanduser(step[3:])), rest


def _place(root: Path, cwd: str) -> str | None:
    if "\0" in cwd or not os.path.isabs(cwd):
        return None
    if _inside(root, cwd):
        return "inside"
    return "above" if root.is_relative_to(os.path.realpath(cwd)) else None


def _inside(root: Path, path: str) -> str | None:
    """Relative to the root. None outside it, which includes a worktree or repository nested in it."""
    if "\0" in path or not (real := Path(os.path.realpath(path))).is_relative_to(root):
        return None
    relative = real.relative_to(root)
    nested = any(os.path.lexists(root / part / ".git") for part in (relative, *relative.parents) if part.name)
    return None if nested else str(relative)
