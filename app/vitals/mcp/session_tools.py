"""The tools about what agents did."""

import sqlite3
import time
from collections.abc import Iterable
from typing import Literal

from vitals.mcp.fitting import INDEXING_SECONDS, WIDTH, fitted
from vitals.reports import burnout, filters, health, inventory, loops, sessions
from vitals.reports.indexed import indexed
from vitals.reports.trace import diff, errors, grep, profile, show
from vitals_agents.findings.sessions import resolve
from vitals_core.errors import UsageError

_MOST_ROWS = 20
_PARTIAL = "Partial: the logs are still being indexed."


def vitals_sessions(
    view: Literal["recent", "stuck", "needs_you", "loops", "burnout"] = "recent",
    since: str = "7d",
    host: str = "",
) -> str:
    """Agent sessions of every host. loops: what was repeated with no progress. burnout: completion rates.
    since: a date or a length; empty for all."""
    start, hosts = filters.window(since or None, None, filters.zone_of(None))[0], filters.hosts_named([host])
    lines: Iterable[str]
    with indexed(INDEXING_SECONDS) as (db, complete):
        if view == "loops":
            lines = loops.lines(loops.report(db, since=start, hosts=hosts), WIDTH, _MOST_ROWS)
        elif view == "burnout":
            lines = burnout.lines(burnout.report(db, time.time(), since=start, hosts=hosts))
        else:
            rows = sessions.report(
                db,
                time.time(),
                since=start,
                hosts=hosts,
                stuck=view == "stuck",
                needs_you=view == "needs_you",
            )
            rows = [row for row in rows if not row["archived"]]
            lines = sessions.lines(rows, _MOST_ROWS, reasons=view != "recent") if rows else ["None found."]
        return fitted([*[_PARTIAL] * (not complete), *lines], "run `vitals sessions`")


def vitals_trace(
    session: str = "",
    view: Literal["show", "errors", "profile", "grep", "diff", "health"] = "show",
    text: str = "",
) -> str:
    """One session, by the start of its id; default the latest. grep: finds text. diff: text names the other
    session. health: a 0-100 score of the work in this git project."""
    if view == "health":
        return fitted(
            health.lines(health.report(inventory.working_folder(), session or None)), "run `vitals health`"
        )
    if view in ("grep", "diff") and not text:
        raise UsageError(f"{view} needs text")
    with indexed(INDEXING_SECONDS) as (db, complete):
        lines = _traced(db, resolve(db, session or "last"), view, text)
        return fitted([*[_PARTIAL] * (not complete), *lines], f"run `vitals trace {view}`")


def _traced(db: sqlite3.Connection, session: int, view: str, text: str) -> Iterable[str]:
    if view == "errors":
        return errors.lines(errors.report(db, session), WIDTH)
    if view == "profile":
        return profile.lines(profile.report(db, session), WIDTH)
    if view == "diff":
        return diff.lines(diff.report(db, resolve(db, text), session), WIDTH)
    if view == "grep":
        found = grep.report(db, session, text)
        return [*grep.caveats(found), *grep.lines(found, WIDTH)] or ["Nothing matches."]
    return show.lines(show.report(db, session, time.time(), limit=_MOST_ROWS), WIDTH)
