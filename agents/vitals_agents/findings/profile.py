"""Where the time, the failures and the tokens went."""

import sqlite3
from typing import NamedTuple

from vitals_agents.findings.timeline import Scope
from vitals_agents.index import usage


class Tool(NamedTuple):
    """`answered` calls have a logged result. `seconds` is None where the log times none of them."""

    tool: str
    calls: int
    answered: int
    failed: int
    denied: int
    seconds: float | None
    slowest: float | None
    size: int | None
    largest: int | None


def tools(db: sqlite3.Connection, scope: Scope) -> list[Tool]:
    """The slowest first. A call's time runs to its result, so it includes any wait for permission."""
    where, values = scope.where("c")
    query = f"""
        SELECT tool, count(*), count(outcome), count(*) FILTER (WHERE outcome = 'failed'),
            count(*) FILTER (WHERE outcome = 'denied'), nullif(sum(max(r.time - c.time, 0)), 0),
            nullif(max(max(r.time - c.time, 0)), 0), sum(size), max(size)
        FROM calls c LEFT JOIN results r USING (key) WHERE {where} GROUP BY 1 ORDER BY 6 DESC, 2 DESC, 1
    """
    return [Tool(*row) for row in db.execute(query, values)]


def used(db: sqlite3.Connection, scope: Scope) -> dict[int, usage.Usage]:
    """Each session's own usage. Call `prices.prepare` first."""
    where, values = scope.where("r")
    query = f"""
        SELECT session, iif(usd IS NULL, model, NULL), total(input), total(output), total(cache_read),
            total(cache_write), total(count), sum(usd)
        FROM (SELECT * FROM priced_requests r WHERE {where} LIMIT -1 OFFSET 0) GROUP BY 1, 2
    """
    parts: dict[int, list[usage.Usage]] = {}
    for session, unpriced, *counts, usd in db.execute(query, values):
        fresh, output, read, written, requests = map(int, counts)
        left_out = 0 if unpriced is None else fresh + output + read + written
        names = [unpriced or "unknown"] if left_out else []
        part = usage.Usage("", fresh, output, read, written, requests, usd, names, left_out, ())
        parts.setdefault(session, []).append(part)
    return {session: usage.summed(own) for session, own in parts.items()}
