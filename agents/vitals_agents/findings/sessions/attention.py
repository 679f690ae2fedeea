"""Verdicts on a session from how its log ends: its outcome, whether it is stuck, and what it asks for."""

from typing import NamedTuple

from vitals_agents.findings.sessions.endings import Ending
from vitals_agents.findings.sessions.figures import Figures
from vitals_agents.paseo import Agent
from vitals_core.times import span

FAILED_CALLS = 5
FAILED_REQUESTS = 3
JUST_NOW = 120
"""A turn that moved this recently is under way, even if its process cannot be seen."""
LONGEST_CALL = 30 * 60
UNREAD_FOR = 3 * 86400
WAITING_FOR = 7 * 86400
_INSTANT_CALL = 60

OUTCOMES = ("completed", "stuck", "failed", "limited", "interrupted", "unfinished", "working", "unknown")
UNDECIDED = ("working", "unknown")
_CLOSED = {
    "done": "completed",
    "asked": "completed",
    "error": "failed",
    "limited": "limited",
    "interrupted": "interrupted",
}


class Reason(NamedTuple):
    """Stuck: loop, errors or unreturned. Needing you: question, permission, error, limit or unread."""

    kind: str
    detail: str


def is_closed(ending: Ending) -> bool:
    return ending.state in _CLOSED


def stuck(own: Figures, quiet: float, live: bool | None, *, asking: bool = False) -> list[Reason]:
    """`quiet` is the time since anything happened. A call that is `asking` the owner has not hung."""
    ending, reasons = own.ending, []
    if own.loop:
        reasons.append(Reason("loop", f"ends in a loop of {own.loop} {own.loop_tool} calls"))
    if ending.failures >= FAILED_CALLS:
        reasons.append(Reason("errors", f"its last {ending.failures} calls failed"))
    if ending.errors >= FAILED_REQUESTS:
        reasons.append(Reason("errors", f"its last {ending.errors} requests to the model failed"))
    hung = quiet >= (JUST_NOW if live is False else LONGEST_CALL)
    if ending.pending and ending.pending_kind != "question" and hung and not asking:
        reasons.append(Reason("unreturned", f"its {ending.pending} call never returned ({span(quiet)} ago)"))
    return reasons


def outcome(ending: Ending, quiet: float, live: bool | None, is_stuck: bool) -> str:
    if is_stuck:
        return "stuck"
    if is_closed(ending):
        return _CLOSED[ending.state]
    if quiet < (JUST_NOW if live is False else LONGEST_CALL) or (live and ending.state == "open"):
        return "working"
    return "unfinished" if ending.state == "open" else "unknown"


def awaited(
    ending: Ending, ended: float, now: float, live: bool | None, waiting: str | None, agent: Agent | None
) -> Reason | None:
    """What a turn has stopped for. `waiting` is the host's own word."""
    if ending.pending_kind == "question":
        return Reason("question", f"its {ending.pending} call has no answer")
    tool = f" to use {ending.pending}" if ending.pending else ""
    if waiting is not None and not is_closed(ending):
        kind = "question" if "input" in waiting or "question" in waiting else "permission"
        return Reason(
            kind, "it is waiting for " + ("an answer" if kind == "question" else f"permission{tool}")
        )
    if _paseo_says(agent, ended) == "permission":
        return Reason("permission", f"Paseo holds a request{tool}")
    if live and ending.pending_kind in ("edit", "read") and now - ended >= _INSTANT_CALL:
        return Reason("permission", f"hint: its {ending.pending} call has waited {span(now - ended)}")
    return None


def left_for_you(ending: Ending, ended: float, read: bool, agent: Agent | None) -> Reason | None:
    """What a finished turn left. Reading settles a result or an error, but answers no question."""
    said = _paseo_says(agent, ended)
    if ending.state == "limited":
        return Reason("limit", "it stopped at a usage limit")
    if ending.state == "asked":
        return Reason("question", "its last reply ends with a question")
    if read:
        return None
    if ending.state == "error" or said == "error":
        return Reason("error", "it stopped on an error")
    if ending.state == "done" and ending.denied:
        return Reason("permission", f"it stopped after its {ending.denied} call was refused")
    seen_in_paseo = agent is not None and not agent.attention and agent.updated >= ended
    if said == "finished" or (ending.state == "done" and not seen_in_paseo):
        return Reason("unread", "it finished, and its result is unread")
    return None


def is_current(reason: Reason, ended: float, now: float, live: bool | None, since: float | None) -> bool:
    """Old sessions were dealt with where they ran, unless they are still open or were asked about."""
    age = abs(now - ended)  # Or a log dated years ahead would stay new until then.
    if reason.kind == "unread":
        return age <= UNREAD_FOR
    return bool(live) or age <= WAITING_FOR or (since is not None and ended >= since)


def _paseo_says(agent: Agent | None, ended: float) -> str:
    """Nothing, if the session has since moved on outside Paseo."""
    current = agent is not None and max(agent.attention_at or 0, agent.updated) >= ended - _INSTANT_CALL
    return agent.attention if agent and current else ""
