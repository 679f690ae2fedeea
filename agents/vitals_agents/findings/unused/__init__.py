"""How often each configured server and skill is used, among the sessions that could have shown it."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from vitals_agents.findings import fingerprints
from vitals_agents.findings.fingerprints import Entry, History, Span
from vitals_agents.findings.unused.evidence import Evidence
from vitals_agents.findings.unused.names import plain
from vitals_agents.inventory.model import Configured
from vitals_agents.logs import catalog
from vitals_core.inventory import Finding
from vitals_core.paths import is_within, tilde
from vitals_core.redact import labelled
from vitals_core.words import counted

REASONS = {
    "not_configured": "not known to have had it",
    "unobservable": "whose logs cannot show it",
    "log_gone": "whose log is gone",
    "not_read": "not read yet",
}
_ENOUGH_TO_ADVISE = 5
_MOST_NAMED = 8


class Use(NamedTuple):
    """One capability on one host. `never_called` is None where no log names the tools on offer."""

    host: str
    kind: str
    name: str
    path: str
    seen: int
    observable: int
    left_out: Mapping[str, int]
    called: Sequence[str]
    never_called: Sequence[str] | None


def uses(configured: Configured, history: History, sessions: Sequence[Evidence]) -> list[Use]:
    """Least used first, and last those that nothing can be said of."""
    grouped: dict[tuple[str, str, str], dict[Entry, str]] = defaultdict(dict)
    for entry, path in fingerprints.entries(configured):
        grouped[entry[:3]][entry] = path
    of_host: dict[str, list[Evidence]] = defaultdict(list)
    for session in sessions:
        of_host[session.host].append(session)
    shown = {(session.host, kind) for session in sessions for kind, _ in session.used}
    found = [
        # A reader that never met the real program must first prove that it sees this kind of use.
        _use(places, history, of_host[host], catalog.is_verified(host) or (host, kind) in shown)
        for (host, kind, _), places in grouped.items()
    ]
    return sorted(found, key=lambda use: (not use.observable, use.seen / (use.observable or 1), use[:3]))


def _use(places: Mapping[Entry, str], history: History, sessions: Sequence[Evidence], can_show: bool) -> Use:
    (host, kind, name, _), path = list(places.items())[-1]
    keys = {(kind, name)}
    if kind == "skill":  # Hosts know it by its front matter or by its folder.
        folders = (os.path.basename(os.path.dirname(file)) for file in places.values())
        keys = {(kind, plain(spelling)) for spelling in (name, *folders)}
    spans = {entry.project: history.get(entry, []) for entry in places}
    users = [session for session in sessions if not keys.isdisjoint(session.used)]
    # Use in one folder says nothing of another, where the name may have been configured apart.
    times: dict[str | None, list[float]] = defaultdict(list)
    for session in users:
        times[session.cwd].append(session.began)
    between = {cwd: (min(began), max(began)) for cwd, began in times.items()}
    tally: Counter[str] = Counter()
    for session in sessions:
        applying = [known for project, known in spans.items() if _applies_in(session.cwd, project)]
        if not keys.isdisjoint(session.used):
            tally["seen"] += 1
        elif (is_listed := not keys.isdisjoint(session.listed)) or applying:
            had_it = is_listed or _was_configured(session.began, applying, between.get(session.cwd))
            tally[_standing(session, kind, can_show, had_it)] += 1
    called = {tool for session in users for server, tool in session.called if (kind, server) in keys}
    # The newest listing stands: a tool that the server has since dropped is no one's concern.
    listings = ({tool for server, tool in one.offered if (kind, server) in keys} for one in sessions)
    offered = next(filter(None, listings), None)
    never = None if offered is None else sorted(offered - called)
    left_out = {reason: tally[reason] for reason in REASONS if tally[reason]}
    seen = tally["seen"]
    return Use(host, kind, name, path, seen, seen + tally["unused"], left_out, sorted(called), never)


def _applies_in(cwd: str | None, project: str) -> bool:
    return not project or (cwd is not None and is_within(cwd, project))


def _was_configured(began: float, spans: list[list[Span]], used: tuple[float, float] | None) -> bool:
    verdicts = {fingerprints.verdict(known, began) for known in spans}
    return True in verdicts or (False not in verdicts and used is not None and used[0] <= began <= used[1])


def _standing(session: Evidence, kind: str, can_show: bool, had_it: bool) -> str:
    if not (can_show and session.has_turns):
        return "unobservable"
    if session.log_state == "late" and (kind == "skill" or not had_it):
        return "not_read"
    if not had_it:
        return "not_configured"
    # A skill that the user invoked shows only in the log itself.
    return "log_gone" if kind == "skill" and session.log_state == "gone" else "unused"


def value(use: Use) -> dict[str, object]:
    """A rate with no observable session is None, never zero. The caller redacts."""
    return {
        "host": use.host,
        "kind": use.kind,
        "name": use.name,
        "numerator": use.seen,
        "denominator": use.observable,
        "rate": use.seen / use.observable if use.observable else None,
        "left_out": sum(use.left_out.values()),
        "left_out_by_reason": dict(use.left_out),
        "tools_called": list(use.called),
        "tools_never_called": None if use.never_called is None else list(use.never_called),
    }


def findings(found: Sequence[Use]) -> Iterator[Finding]:
    for use in found:
        said = "no observable session"
        if use.observable:
            said = f"seen in {use.seen:,} of {counted(use.observable, 'observable session')}"
        if use.left_out:
            reasons = (f"{number:,} {REASONS[reason]}" for reason, number in use.left_out.items())
            said += f"; left out: {', '.join(reasons)}"
        if never := use.never_called:
            more = f" and {len(never) - _MOST_NAMED:,} more" if len(never) > _MOST_NAMED else ""
            said += f"; never called: {', '.join(never[:_MOST_NAMED])}{more}"
        fix = ""
        if not use.seen and use.observable >= _ENOUGH_TO_ADVISE and "not_read" not in use.left_out:
            fix = f"If {use.host} does not need it, switch it off there; it comes from {tilde(use.path)}"
        noun = "server" if use.kind == "mcp" else "skill"
        yield Finding("unused", "info", labelled(f"{use.host}: {noun} {use.name}", said), fix, value(use))
