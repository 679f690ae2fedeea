"""What went wrong in a session, and the hints about it, each with the sentence that says so."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from vitals.reports.trace import parts
from vitals_agents.findings import hints, loops, timeline
from vitals_agents.findings.profile import Tool
from vitals_agents.logs import catalog
from vitals_core.redact import shown
from vitals_core.times import local
from vitals_core.words import clipped, counted, dollars

_MOST_LOOPS = 5
_MARKS = {
    "error": "{} ended in an error.",
    "limited": "{} hit a usage limit.",
    "interrupted": "{} interrupted.",
}


def diagnostics(
    db: sqlite3.Connection, session: int, who: dict[str, Any], tools: Sequence[Tool]
) -> list[dict[str, Any]]:
    rows = [*_loops(db, session), *_calls(tools), *_turns(db, session), *_log(db, session, who)]
    return [{"kind": kind, "count": count, "text": text} for kind, count, text in rows if count]


def _loops(db: sqlite3.Connection, session: int) -> Iterator[tuple[str, int, str]]:
    found = sorted(loops.find(db, sessions=[session]), key=lambda loop: -loop.count)
    for loop in found[:_MOST_LOOPS]:
        what = parts.subject(db, timeline.call(db, loop.calls[-1])) or shown(loop.tool)
        kind = loop.kind.replace("_", " ").replace("-", " ")
        yield (
            "loop",
            loop.count,
            f"Loop from {local(loop.began)} ({kind}, {loop.count:,}x): {clipped(what, 80)}",
        )
    rest = len(found[_MOST_LOOPS:])
    yield "more_loops", rest, f"{counted(rest, 'more loop')}; see `vitals loops`."


def _calls(tools: Sequence[Tool]) -> Iterator[tuple[str, int, str]]:
    failed, answered = sum(tool.failed for tool in tools), sum(tool.answered for tool in tools)
    yield "failed", failed, f"{failed:,} of {counted(answered, 'call')} failed; see `vitals trace errors`."
    denied = sum(tool.denied for tool in tools)
    yield "denied", denied, f"{counted(denied, 'call')} denied."
    waiting = sum(tool.calls for tool in tools) - answered
    yield "no_result", waiting, f"No result is logged for {counted(waiting, 'call')}."


def _turns(db: sqlite3.Connection, session: int) -> Iterator[tuple[str, int, str]]:
    marks = timeline.marks(db, session)
    for kind, sentence in _MARKS.items():
        yield kind, marks.get(kind, 0), sentence.format(counted(marks.get(kind, 0), "turn"))
    times = marks.get("compacted", 0)
    yield "compacted", times, f"The context was compacted {counted(times, 'time')}."


def _log(db: sqlite3.Connection, session: int, who: dict[str, Any]) -> Iterator[tuple[str, int, str]]:
    yield "log_gone", int(who["log_gone"]), parts.GONE
    query = "SELECT total(bad_lines) FROM files WHERE id = (SELECT file FROM sessions WHERE id = ?)"
    bad = int(db.execute(query, (session,)).fetchone()[0])
    yield "bad_lines", bad, f"Skipped {counted(bad, 'bad line')} in the log."
    unverified = not catalog.is_verified(who["host"])
    yield "unverified", int(unverified), f"The log format of {who['host']} is unverified."


def advice(
    db: sqlite3.Connection, session: int, tools: Sequence[Tool], usd: float | None
) -> list[dict[str, Any]]:
    found = (
        *hints.failing_tools(tools),
        *hints.repeated_calls(db, session),
        *hints.resent_context(db, session, usd),
    )
    return [
        {"kind": hint.kind, "tool": hint.tool and shown(hint.tool), "text": _sentence(db, hint)}
        | parts.rate(hint.numerator, hint.denominator)
        for hint in found
    ]


def _sentence(db: sqlite3.Connection, hint: hints.Hint) -> str:
    some, whole, tool = hint.numerator, hint.denominator, shown(hint.tool or "")
    if hint.kind == "failing_tool":
        return f"{tool} failed in {some:,} of {whole:,} calls ({some / whole:.0%})."
    if hint.call is not None:
        what = parts.subject(db, timeline.call(db, hint.call))
        runs = f"The same {tool} call gave the same result in {some:,} of {whole:,} runs"
        return f"{runs}: {clipped(what, 80)}" if what else f"{runs}."
    return (
        f"Re-sent context is {some / whole:.0%} of the bill ({dollars(some)} of {dollars(whole)}, without "
        "subagents). Compact it, or start a new session for a new task."
    )
