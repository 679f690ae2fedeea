"""The machine at a glance, and what changed since the caller last looked."""

from typing import Any

from vitals.reports import changes
from vitals_core import config
from vitals_core.redact import shown
from vitals_core.times import iso
from vitals_core.words import capped, counted
from vitals_gatekeeper.gate.callers import Caller
from vitals_gatekeeper.gate.looks import Look, look
from vitals_snapshots.schedulers import scheduler_of

_MOST_CHANGES = 20


def report(caller: Caller | None) -> dict[str, Any]:
    return of_look(look(caller), stamped=caller is not None)


def of_look(seen: Look, *, stamped: bool) -> dict[str, Any]:
    return {
        "jobs": {
            name: None if source.state == "not captured" else scheduler_of(name).count(source)
            for name, source in seen.sources.items()
        },
        "unreadable": {n: shown(s.reason) for n, s in seen.sources.items() if s.state == "not captured"},
        "snapshot": seen.snapshot,
        "stamped": stamped and not seen.unstamped,
        "unstamped": seen.unstamped or None,
        "last_look": iso(seen.previous.at) if seen.previous.at else None,
        "changes": changes.with_authors(seen.changes, seen.previous.line),
        "config_problems": list(config.load().problems),
    }


def lines(summary: dict[str, Any]) -> list[str]:
    counts = [f"{name} {'?' if number is None else number}" for name, number in summary["jobs"].items()]
    text = [f"Jobs: {', '.join(counts)}" if counts else "Jobs: this machine has no cron, systemd or launchd"]
    text += [f"{name} cannot be read: {reason}" for name, reason in summary["unreadable"].items()][:2]
    text += [f"Config: {problem}" for problem in summary["config_problems"]][:2]
    if summary["unstamped"]:
        text.append(f"Could not stamp this look, so changes will be refused: {summary['unstamped']}")
    if found := summary["changes"]:
        text.append(f"Since you last looked, {counted(len(found), 'change')}:")
        text += capped([changes.change_line(change) for change in found], _MOST_CHANGES)
    return text
