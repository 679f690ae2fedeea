"""The summary's figures for the last seven days."""

import sqlite3
from collections.abc import Iterator
from typing import Any

from vitals.reports import cost
from vitals.reports.indexed import indexed
from vitals_agents.index import usage
from vitals_core.errors import VitalsError, cause
from vitals_core.redact import shown
from vitals_core.words import compact

_WEEK = 7 * 86400
# A look may wait one second for the index, and pricing a new model takes part of that.
_INDEXING_SECONDS = 0.55


def report(now: float) -> dict[str, Any]:
    """Trouble with the index must not stop a look, which the gate depends on."""
    try:
        with indexed(_INDEXING_SECONDS) as (db, complete):
            total = usage.total(db, since=now - _WEEK, until=now + 60, hosts=())
            subscribed = bool(set(usage.on_subscription(db)) & set(total.hosts))
    except (OSError, sqlite3.Error, VitalsError) as error:
        return {"unavailable": shown(cause(error))}
    return cost.figures(total) | {"partial": not complete, "subscription": subscribed}


def lines(week: dict[str, Any]) -> Iterator[str]:
    if "unavailable" in week:
        yield f"Last 7 days: unknown ({week['unavailable']})"
    elif week["total"] or week["partial"]:
        price = cost.priced(week) + " API-equivalent" * (week["subscription"] and week["usd"] is not None)
        notes = ["some models unpriced"] * bool(week["unpriced_models"])
        notes += ["partial: `vitals cost` finishes indexing"] * week["partial"]
        figures = f"{compact(week['total'])} tokens, {price}" if week["total"] else "not yet known"
        yield f"Last 7 days: {figures}" + (f" ({'; '.join(notes)})" if notes else "")
