"""Pair the index's calls and results with the parts of a row. An offset alone proves nothing."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from vitals_agents.transcripts.parts import Part

_COLUMNS = "{0}.key, calls.session, calls.tool, {0}.time, {0}.digest, {0}.file, {0}.offset, {0}.rowid AS n"
_SELECT = {
    "call": f"SELECT 'call', {_COLUMNS.format('calls')} FROM calls",
    "result": f"SELECT 'result', {_COLUMNS.format('results')} FROM calls CROSS JOIN results USING (key)",
}
_TABLE = {"call": "calls", "result": "results"}


class Indexed(NamedTuple):
    role: str
    key: int
    session: int
    tool: str
    time: float
    digest: int
    file: int
    offset: int
    arrival: int


def indexed(db: sqlite3.Connection, role: str, key: int) -> Indexed | None:
    row = db.execute(f"{_SELECT[role]} WHERE calls.key = ?", (key,)).fetchone()
    return Indexed(*row) if row else None


def is_same_time(part: Part, time: float) -> bool:
    """A row with no time of its own was dated by its neighbours."""
    return part.time is None or abs(part.time - time) < 1e-4


def part_of(db: sqlite3.Connection, row: Indexed, parts: Sequence[Part]) -> Part | None:
    fitting = [part for part in parts if part.role == row.role and _fits(part, row)]
    if len({part.text for part in fitting}) < 2 or fitting[0].key is not None:
        return fitting[-1] if fitting else None
    # They differ only in what a digest leaves out, and were indexed in the order of the row.
    (earlier,) = db.execute(
        f"SELECT count(*) FROM {_TABLE[row.role]} WHERE rowid < ? AND (file, offset, digest) = (?, ?, ?)",
        (row.arrival, row.file, row.offset, row.digest),
    ).fetchone()
    return fitting[min(int(earlier), len(fitting) - 1)]


def _fits(part: Part, row: Indexed) -> bool:
    if part.key is not None:
        return part.key == row.key
    # A result that never had text carries its key in place of a digest.
    return (row.key if part.digest is None else part.digest) == row.digest and is_same_time(part, row.time)


class ByOffset:
    """What the index holds of some sessions in one file. Ask for offsets in rising order."""

    def __init__(self, db: sqlite3.Connection, file: int, sessions: Collection[int]) -> None:
        self._groups = groupby(self._rows(db, file, sessions), attrgetter("offset"))
        self._offset: float = -1
        self._here: list[Indexed] = []

    def at(self, offset: int) -> list[Indexed]:
        while self._offset < offset:
            self._offset, rows = next(self._groups, (float("inf"), iter(())))
            self._here = list(rows)
        return self._here if self._offset == offset else []

    @staticmethod
    def _rows(db: sqlite3.Connection, file: int, sessions: Collection[int]) -> Iterator[Indexed]:
        among = ", ".join(str(int(session)) for session in sessions)
        both = " UNION ALL ".join(
            f"{select} WHERE session IN ({among}) AND {_TABLE[role]}.file = ?1"
            for role, select in _SELECT.items()
        )
        for row in db.execute(f"{both} ORDER BY 8, 1, 9", (file,)):
            yield Indexed(*row)
