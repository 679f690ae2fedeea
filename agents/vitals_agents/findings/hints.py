"""Heuristics about one session. Each carries the two numbers that it rests on."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vitals_agents.findings.profile import Tool

FEWEST_FAILURES = 4
FAILING_SHARE = 0.3
FEWEST_REPEATS = 5
MOST_REPEATS_NAMED = 3
RESENT_SHARE = 0.5
FEWEST_RESENT_USD = 0.5


class Hint(NamedTuple):
    """`failing_tool` counts failures of answered calls, `repeated_call` the runs that gave one result of
    all runs of that call, and `resent_context` the dollars for cache reads of all priced dollars."""

    kind: str
    numerator: float
    denominator: float
    tool: str | None = None
    call: int | None = None


class Cache(NamedTuple):
    tokens: int
    lifetime: int
    expires: float


def failing_tools(tools: Sequence[Tool]) -> Iterator[Hint]:
    for tool in sorted(tools, key=lambda tool: -tool.failed):
        if tool.failed >= max(FEWEST_FAILURES, FAILING_SHARE * tool.answered):
            yield Hint("failing_tool", tool.failed, tool.answered, tool.tool)


def repeated_calls(db: sqlite3.Connection, session: int) -> Iterator[Hint]:
    """A call was worth repeating if its results mostly differ, or if it passed as the check on an edit."""
    query = """
        SELECT key, tool, kind, c.digest, outcome, r.digest FROM calls c JOIN results r USING (key)
        WHERE session = ?1 AND (kind = 'edit' OR c.digest IN (
            SELECT digest FROM calls WHERE session = ?1 GROUP BY 1 HAVING count(*) >= ?2
        )) ORDER BY c.time, c.rowid
    """
    results: dict[tuple[str, int], list[int | None]] = {}
    latest: dict[tuple[str, int], tuple[int, int]] = {}
    edits = 0
    for key, tool, kind, digest, outcome, result in db.execute(query, (session, FEWEST_REPEATS)):
        call = (tool, digest)
        is_check = outcome == "ok" and call in latest and latest[call][1] < edits
        edits += kind == "edit" and outcome == "ok"
        latest[call] = (key, edits)
        results.setdefault(call, []).append(None if is_check else result)
    found = []
    for call, runs in results.items():
        if len(runs) >= FEWEST_REPEATS:
            same = max(Counter(result for result in runs if result is not None).values())
            if same >= FEWEST_REPEATS and same * 2 > len(runs):
                found.append(Hint("repeated_call", same, len(runs), call[0], latest[call][0]))
    yield from sorted(found, key=lambda hint: -hint.numerator)[:MOST_REPEATS_NAMED]


def resent_context(db: sqlite3.Connection, session: int, usd: float | None) -> Iterator[Hint]:
    """`usd` is the session's own bill. Call `prices.prepare` first."""
    if not usd or usd < FEWEST_RESENT_USD:
        return
    # Each prompt is priced as if all of it were read from the cache. That keeps it in its price tier,
    # and the part that really was read is then a plain fraction.
    (view,) = db.execute("SELECT sql FROM temp.sqlite_master WHERE name = 'priced_requests'").fetchone()
    query = f"""
        WITH requests AS (
            SELECT time, model, provider, speed, count, NULL AS logged_usd, 0 AS input, 0 AS output,
                0 AS cache_write, 0 AS cache_write_1h, input + cache_read + cache_write AS cache_read,
                1.0 * cache_read / (input + cache_read + cache_write) AS share
            FROM main.requests WHERE session = ? AND cache_read
        ) SELECT total(usd * share) FROM ({view.partition(" AS ")[2]})
    """
    (resent,) = db.execute(query, (session,)).fetchone()
    if resent >= FEWEST_RESENT_USD and RESENT_SHARE * usd <= resent <= usd:
        yield Hint("resent_context", round(resent, 8), round(usd, 8))


def prompt_cache(db: sqlite3.Connection, session: int) -> Cache | None:
    """Only Anthropic's cache has a fixed life: 5 minutes or an hour, renewed by each request."""
    last = db.execute(
        "SELECT time, model, cache_read + cache_write, count FROM requests"
        " WHERE session = ? AND input + cache_read + cache_write ORDER BY time DESC LIMIT 1",
        (session,),
    ).fetchone()
    if last is None or "claude" not in last[1].lower() or not last[2] or last[3] != 1:
        return None
    written = db.execute(
        "SELECT cache_write_1h = cache_write FROM requests WHERE session = ? AND cache_write"
        " ORDER BY time DESC LIMIT 1",
        (session,),
    ).fetchone()
    lifetime = 3600 if written and written[0] else 300
    return Cache(last[2], lifetime, last[0] + lifetime)
