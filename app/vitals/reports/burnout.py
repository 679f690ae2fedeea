"""Completion rates and their trend."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from vitals.reports.tables import aligned
from vitals_agents.findings import burnout
from vitals_agents.findings.sessions import attention
from vitals_core.redact import shown
from vitals_core.times import span
from vitals_core.words import clipped, counted

_MOST_ROWS = 12


def report(
    db: sqlite3.Connection,
    now: float,
    *,
    since: float | None = None,
    until: float | None = None,
    hosts: Sequence[str] = (),
    project: str | None = None,
    complete: bool = True,
) -> dict[str, Any]:
    groups = burnout.groups(db, now, since=since, until=until, hosts=hosts, project=project)
    totals = {f"{group.kind}s": _group(group) for group in groups if group.host is None}
    return totals | {"rows": [_group(group) for group in groups if group.host], "partial": not complete}


def _rate(rate: burnout.Rate) -> dict[str, Any]:
    return rate._asdict() | {"rate": round(rate.completed / rate.decided, 4) if rate.decided else None}


def _group(group: burnout.Group) -> dict[str, Any]:
    trend = group.trend
    return {
        "kind": group.kind,
        "host": group.host and shown(group.host),
        "agent_type": group.agent_type and shown(group.agent_type),
        "total": sum(group.outcomes.values()),
        **_rate(group.rate),
        "outcomes": group.outcomes,
        "trend": {
            "direction": trend.direction,
            "before": _rate(trend.before),
            "recent": _rate(trend.recent),
            "period_seconds": round(trend.seconds),
        },
        "weeks": [{"week": week, **_rate(rate)} for week, rate in group.weeks.items()],
    }


def lines(found: dict[str, Any], width: int | None = None) -> Iterator[str]:
    if not found["rows"]:
        yield "No sessions found."
    for kind, title in (("session", "SESSIONS"), ("subagent", "SUBAGENT RUNS")):
        rows = [row for row in found["rows"] if row["kind"] == kind]
        if not rows:
            continue
        total = found[f"{kind}s"]
        body = [_cells(row) for row in (*rows[:_MOST_ROWS], *[total] * (len(rows) > 1))]
        yield from aligned(
            [[title, "COMPLETED", "RATE", "TREND"], *body], right=(1, 2), width=width, spare=[3]
        )
        if len(rows) > _MOST_ROWS:
            yield f"Left out {counted(len(rows) - _MOST_ROWS, 'smaller group')}; --json has them all."
        others = {name: n for name, n in total["outcomes"].items() if n and name != "completed"}
        for label, undecided in (("Not completed", False), ("Not counted", True)):
            parts = [
                f"{n:,} {name}" for name, n in others.items() if (name in attention.UNDECIDED) == undecided
            ]
            if parts:
                yield f"{label}: {', '.join(parts)}."
        yield ""
    if found["rows"]:
        period = span(found["sessions"]["trend"]["period_seconds"])
        yield f"A trend compares the latest {period} of activity with the {period} before."
    if found["partial"]:
        yield "These figures are partial: the logs are still being indexed."


def _cells(row: dict[str, Any]) -> list[str]:
    name = clipped(" ".join(filter(None, (row["host"], row["agent_type"]))) or "Total", 32)
    if not row["decided"]:
        return [name, "-", "-", "still working" if row["outcomes"]["working"] else "unobservable"]
    trend = row["trend"]
    spelled = "too little data"
    if trend["direction"]:
        spelled = f"{trend['direction']}, {trend['before']['rate']:.0%} to {trend['recent']['rate']:.0%}"
    return [name, f"{row['completed']:,} of {row['decided']:,}", f"{row['rate']:.0%}", spelled]
