"""Each session's own sums and ending, cached in the index for as long as nothing behind them changes."""

import contextlib
import json
import os
import sqlite3
import zlib
from collections.abc import Collection
from typing import NamedTuple

from vitals_agents.findings.sessions.endings import Ending, ending_of
from vitals_agents.index import database, prices
from vitals_core import paths

# Raise this when a figure or a loop is judged anew, and rename the table too when the columns change.
CACHE_VERSION = 1


class Figures(NamedTuple):
    """`loop` is the number of calls in a loop that lasted to the session's end, and else 0."""

    began: float | None
    ended: float | None
    input: int
    output: int
    cache_read: int
    cache_write: int
    requests: int
    usd: float | None
    unpriced_tokens: int
    calls: int
    loop: int
    loop_tool: str | None
    ending: Ending


_OWN = len(Figures._fields) - 1
_COLUMNS = (*Figures._fields[:_OWN], *Ending._fields)
_CACHE = f"""CREATE TABLE IF NOT EXISTS session_figures
    (session INTEGER PRIMARY KEY, basis TEXT NOT NULL, {", ".join(_COLUMNS)})"""
# A session's rows change with its files, or when another file turns out to hold their originals.
_BASES = """
    SELECT s.id, host, printf('%s %d %d %d %s', ?,
        (SELECT count(*) FROM requests WHERE session = s.id),
        (SELECT count(*) FROM calls WHERE session = s.id),
        (SELECT count(*) FROM marks WHERE session = s.id),
        (SELECT group_concat(printf('%s %d', stamp, offset))
            FROM descriptions d JOIN files f ON f.id = d.file WHERE session = s.id))
    FROM json_each(?) wanted CROSS JOIN sessions s ON s.id = wanted.value
"""
_SUMS = """
    SELECT total(input), total(output), total(cache_read), total(cache_write), total(count),
        total(CASE WHEN usd IS NULL THEN 0.0 + input + output + cache_read + cache_write END), sum(usd)
    FROM (SELECT * FROM priced_requests WHERE session = ? LIMIT -1 OFFSET 0)
"""
_EXTENT = """
    SELECT min(time), (SELECT count(*) FROM calls WHERE session = ?1), max(time) FROM (
        SELECT time FROM requests WHERE session = ?1 UNION ALL SELECT time FROM calls WHERE session = ?1
        UNION ALL SELECT time FROM marks WHERE session = ?1) WHERE time > 0
"""


def figures_of(db: sqlite3.Connection, sessions: Collection[int], *, look_up: bool) -> dict[int, Figures]:
    prices.prepare(db, look_up=look_up)
    wanted = json.dumps(sorted(sessions))
    # The bases are read first, so rows that arrive meanwhile can only make a stored figure look stale.
    bases = db.execute(_BASES, (_settings(db), wanted)).fetchall()
    cached = {}
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'session_figures'").fetchone():
        query = "SELECT f.* FROM json_each(?) CROSS JOIN session_figures f ON session = value"
        cached = {row[0]: row for row in db.execute(query, (wanted,))}
    found, stale = {}, []
    for session, host, basis in bases:
        if (row := cached.get(session)) and row[1] == basis:
            found[session] = Figures._make((*row[2 : 2 + _OWN], Ending._make(row[2 + _OWN :])))
        else:
            found[session] = _measured(db, session, host)
            stale.append((session, basis))
    if busy := [session for session, _ in stale if found[session].calls]:
        from vitals_agents.findings import loops

        for loop in loops.find(db, sessions=busy):
            if loop.ongoing and loop.session in found and loop.count > found[loop.session].loop:
                found[loop.session] = found[loop.session]._replace(loop=loop.count, loop_tool=loop.tool)
    if stale:
        _remember(db, [(key, basis, *found[key][:_OWN], *found[key].ending) for key, basis in stale])
    return found


def _settings(db: sqlite3.Connection) -> str:
    """Prices, and the config that holds the thresholds of loops."""
    (view,) = db.execute("SELECT sql FROM temp.sqlite_master WHERE name = 'priced_requests'").fetchone()
    changed = 0
    with contextlib.suppress(OSError):
        changed = os.stat(paths.config_file()).st_ctime_ns
    return f"{CACHE_VERSION} {zlib.crc32(f'{changed} {view}'.encode()):x}"


def _measured(db: sqlite3.Connection, session: int, host: str) -> Figures:
    *counts, usd = db.execute(_SUMS, (session,)).fetchone()
    fresh, output, read, written, requests, unpriced = (min(int(count), 2**63 - 1) for count in counts)
    began, calls, last = db.execute(_EXTENT, (session,)).fetchone()
    ending = ending_of(db, session, host)
    ended = max(last, ending.last_event or 0) if began else None
    return Figures(
        began, ended, fresh, output, read, written, requests, usd, unpriced, calls, 0, None, ending
    )


def _remember(db: sqlite3.Connection, rows: list[tuple[object, ...]]) -> None:
    """A read-only, full or busy index only means that the next run measures again."""
    if not db.in_transaction:
        with contextlib.suppress(database.Busy, sqlite3.OperationalError), database.writing(db, 0.02):
            db.execute(_CACHE)
            db.executemany(f"REPLACE INTO session_figures VALUES (?, ?{', ?' * len(_COLUMNS)})", rows)
