"""The append-only record of changes.

Every line ends with the journal's tip as of that line, so the gate reads one line however long the
journal is. A change has an intent line and then an outcome line, and the later one stands.
"""

import contextlib
import fcntl
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vitals_core.files import sync_dir
from vitals_core.paths import state_dir
from vitals_snapshots.store import FORMAT_VERSION, NewerFormat

_BLOCK_BYTES = 16384

Line = dict[str, Any]


class Noted(NamedTuple):
    """A job's change as journaled. `subject` is redacted; `key` is the digest of the exact one."""

    source: str
    action: str
    subject: str
    key: str
    removes_job: bool = False


class Entry(NamedTuple):
    """`kind` is change, bypass, observed, undo, restore or retire.

    `status` is running, done or interrupted. `caller` tells actors apart and `actor` is for reading.
    `units` holds the units or labels touched in each source. `changes` is capped; `more` counts the rest.
    """

    seq: int
    time: float
    kind: str
    status: str
    caller: str
    actor: str
    before: str
    after: str | None = None
    argv: Sequence[str] = ()
    exit: int | None = None
    sources: Sequence[str] = ()
    units: Mapping[str, Sequence[str]] = {}
    changes: Sequence[Noted] = ()
    more: int = 0
    undoes: int | None = None
    host: str | None = None
    session: str | None = None
    cwd: str | None = None


class Open(NamedTuple):
    """An intent with no outcome yet, and the process that owes it."""

    seq: int
    pid: int
    start: float
    sources: Sequence[str]


class Tip(NamedTuple):
    """`head` is the snapshot that holds the last known state of every source."""

    line: int = 0
    seq: int = 0
    head: str | None = None
    open: Sequence[Open] = ()


def path() -> Path:
    return state_dir() / "journal.jsonl"


def parse(raw: bytes) -> Line | None:
    """None for a torn or damaged line."""
    try:
        line: Line = json.loads(raw)
        if line["version"] > FORMAT_VERSION:
            raise NewerFormat
        tip_of(line)
        entry_of(line)
        float(line["time"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return line


def tip_of(line: Line) -> Tip:
    tip = line["tip"]
    return Tip(int(tip["line"]), int(tip["seq"]), tip["head"], [Open(**intent) for intent in tip["open"]])


def entry_of(line: Line) -> Entry | None:
    if line["type"] != "change":
        return None
    fields = {name: line[name] for name in Entry._fields if name in line}
    return Entry(**{**fields, "changes": [Noted(**change) for change in line["changes"]]})


def snapshots_of(line: Line) -> list[str]:
    """The snapshots that a line offers for restoring, oldest first."""
    return [line[key] for key in ("before", "after", "snapshot") if line.get(key)]


def backwards() -> Iterator[Line]:
    try:
        file = path().open("rb", buffering=0)
    except (FileNotFoundError, NotADirectoryError):
        return
    with file:
        end, partial = file.seek(0, os.SEEK_END), b""
        while end:
            start = max(0, end - max(_BLOCK_BYTES, len(partial)))
            pieces = (os.pread(file.fileno(), end - start, start) + partial).split(b"\n")
            partial = pieces.pop(0) if start else b""
            yield from (line for raw in reversed(pieces) if raw and (line := parse(raw)))
            end = start


def tip() -> Tip:
    return next(map(tip_of, backwards()), Tip())


def entries(after_line: int = 0) -> Iterator[Entry]:
    """Each change once, as it last stood, beginning with the one most recently written."""
    seen = set()
    for line in backwards():
        if line["tip"]["line"] <= after_line:
            return
        if line["type"] == "change" and line["seq"] not in seen and (entry := entry_of(line)):
            seen.add(entry.seq)
            yield entry


def append_entry(entry: Entry, tip: Tip) -> Tip:
    fields = {**entry._asdict(), "changes": [change._asdict() for change in entry.changes]}
    return append("change", fields, tip._replace(seq=max(tip.seq, entry.seq)))


def append(kind: str, fields: Line, tip: Tip) -> Tip:
    """Write and sync one line, under the lock. Returns `tip` moved on by that line."""
    tip = tip._replace(line=tip.line + 1)
    spelled_tip = {**tip._asdict(), "open": [intent._asdict() for intent in tip.open]}
    data = json.dumps({"version": FORMAT_VERSION, "type": kind, **fields, "tip": spelled_tip}).encode()
    with open(os.open(path(), os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
        size = os.fstat(file.fileno()).st_size
        is_torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" * is_torn + data + b"\n")
        file.flush()
        os.fsync(file.fileno())
        if sys.platform == "darwin":
            # There fsync leaves data in the drive's cache. This also flushes the blobs written before.
            with contextlib.suppress(OSError):
                fcntl.fcntl(file, fcntl.F_FULLFSYNC)
    if not size:
        sync_dir(state_dir())
    return tip
