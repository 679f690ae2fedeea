"""All that waits for the owner, each with its reason. Every page counts this, so it reads no log."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from vitals.reports import approvals, inventory
from vitals.reports.inventory import Inventory
from vitals_agents.findings.sessions.attention import WAITING_FOR
from vitals_core.inventory import Item
from vitals_core.redact import shown

REASONS = ("approval", "permission", "question", "error", "limit", "loop", "hung", "broken", "unread")
"""Most urgent first. An approval is vitals' to give, and a permission is asked for inside a host."""
_OF_STUCK = {"loop": "loop", "errors": "error", "unreturned": "hung"}

Need = dict[str, Any]


def report(scanned: Inventory, sessions: Sequence[dict[str, Any]], now: float) -> list[Need]:
    """`sessions` are the rows of `reports.sessions`, newest first. Each is listed once at most.

    A need holds its `reason`, and an `approval`, a `job`, or a `session` with a `detail`.
    """
    pending = approvals.pending(now)
    asking = {entry["session"] for entry in pending}
    of_sessions = (_of_session(row, now) for row in sessions if row["needs_you"] or row["stuck"])
    found = [
        *({"reason": "approval", "approval": entry} for entry in pending),
        *(
            need
            for need in of_sessions
            # A session that stopped on a call which waits here is that same need.
            if need and not (need["reason"] == "permission" and need["session"]["session"] in asking)
        ),
        # A message in trouble is in the inventory too, but the overview lists those by themselves.
        *(
            {"reason": "broken", "job": job}
            for job in scanned.jobs
            if inventory.is_broken(job) and job.source != "message"
        ),
    ]
    return sorted(found, key=_urgency)


def _of_session(row: dict[str, Any], now: float) -> Need | None:
    if row["archived"]:
        return None
    reasons = [row["needs_you"]] if row["needs_you"] else []
    if row["stuck"] and _is_unsettled(row, now):
        reasons += [each | {"reason": _OF_STUCK[each["reason"]]} for each in row["stuck"]]
    return (
        {**min(reasons, key=lambda each: REASONS.index(each["reason"])), "session": row} if reasons else None
    )


def _is_unsettled(row: dict[str, Any], now: float) -> bool:
    """A stuck session that has stopped is settled as an error is: by reading it, or by time."""
    if row["paseo"] and row["paseo"]["archived"]:
        return False
    if row["live"]:
        return True
    ended = datetime.fromisoformat(row["ended"]).timestamp() if row["ended"] else 0
    return not row["read"] and now - ended <= WAITING_FOR


def _urgency(need: Need) -> tuple[int, bool]:
    """Within a reason, a session that is still open comes first, and so does a job that cannot run."""
    if "job" in need:
        pressing = any(problem.severity == "error" for problem in need["job"].problems)
    else:
        pressing = "session" in need and bool(need["session"]["live"])
    return REASONS.index(need["reason"]), not pressing


def by_reason(found: Sequence[Need]) -> dict[str, list[Need]]:
    groups: dict[str, list[Need]] = {}
    for need in found:
        groups.setdefault(need["reason"], []).append(need)
    return groups


def showable(need: Need) -> Need:
    """A job's text is raw in the report, because redacting is too slow for a list that is only counted."""
    return need | {"job": _broken(need["job"])} if "job" in need else need


def _broken(job: Item) -> dict[str, Any]:
    problems = [problem for problem in job.problems if problem.severity != "info"]
    worst = min(problems, key=lambda problem: problem.severity != "error")
    return {
        "name": shown(job.name),
        "source": job.source,
        "problem": shown(worst.message),
        "fix": shown(worst.fix),
        "more_problems": len(problems) - 1,
    }
