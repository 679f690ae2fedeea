"""Tell the caller at once when a change has added a job that cannot run."""

from vitals_core.redact import shown
from vitals_core.words import capped, clipped
from vitals_snapshots.journaled import Change
from vitals_snapshots.schedulers import inventory_of

_ARRIVALS = frozenset(("added", "edited", "changed", "enabled", "loaded"))
_MOST_JUDGED = 200
_MOST_LISTED = 5


def broken_arrivals(change: Change) -> list[str]:
    arrived = [c for c in change.changes if _ARRIVALS.intersection(c.action.replace(",", " ").split())]
    lines = [
        clipped(shown(f"vitals: warning: {job.name} cannot run: {problem.message}"), 400)
        for name, source in change.after.items()
        if (subjects := {c.subject for c in arrived[:_MOST_JUDGED] if c.source == name})
        for job in inventory_of(name).judged(source, subjects)
        for problem in job.problems
        if problem.severity == "error"
    ]
    return capped(lines, _MOST_LISTED, indent="")
