"""Gather what the staleness rules need, and keep a caller's own writes from counting against it."""

import time
from collections.abc import Mapping, Sequence

from vitals_gatekeeper.gate import races, stamps, verdict
from vitals_gatekeeper.gate.callers import Caller
from vitals_gatekeeper.gate.request import Request
from vitals_gatekeeper.gate.stamps import Stamp
from vitals_gatekeeper.gate.verdict import Stale
from vitals_snapshots.model import Scope, Source
from vitals_snapshots.schedulers import is_crontab
from vitals_snapshots.schedulers.cron import spool, table
from vitals_snapshots.store import journal


def freshness(
    caller: Caller, stamp: Stamp, scope: Scope, source: Source | None, window: float
) -> Stale | None:
    """The rules that do not depend on what a write would install."""
    if stale := verdict.by_age(stamp, time.time(), window):
        return stale
    if source is None:
        return None
    if not is_crontab(source.name):
        later = journal.entries(stamp.line) if scope.names else ()
        return verdict.by_units(later, caller.actor.key, source.name, scope.names)
    current, known = spool.table_of(source), stamp.tables.get(source.name, stamps.NO_TABLE)
    if known == stamps.table_digest(current):
        return None
    return verdict.by_table(stamp, source.name, current, stamps.stored_table(known))


def staleness(request: Request, stamp: Stamp, source: Source | None) -> Stale | None:
    stale = freshness(request.caller, stamp, request.scope, source, request.config.gate_window)
    if stale or source is None or request.input.table is None:
        return stale
    command = races.this_command(request.caller, request.input.piped_at)
    old, new = spool.table_of(source) or b"", request.input.table
    lost = races.lost_lines(races.events_of(source.name), command, old, new)
    return verdict.by_race(lost) or verdict.by_wipe(stamp, wipe_of(request, source))


def wipe_of(request: Request, source: Source | None) -> str | None:
    if source is None or request.input.table is None:
        return None
    if request.call.verb != "replace" or not request.config.gate_wipes:
        return None
    return verdict.wipe_key(spool.table_of(source) or b"", request.input.table)


def would_remove(request: Request, source: Source | None) -> Sequence[str]:
    if source is None or request.input.table is None:
        return []
    return [job.line for job in table.removed_jobs(spool.table_of(source) or b"", request.input.table)]


def note_own_write(caller: Caller, before: Mapping[str, Source], after: Mapping[str, Source]) -> None:
    """Call under the lock, after any change that `caller` made."""
    for name in filter(is_crontab, before):
        old, new = spool.table_of(before[name]), spool.table_of(after[name])
        if old != new and after[name].state != "not captured":
            # In this order, a kill between the two leaves the caller stale and never unguarded.
            races.record_write(caller, name, old or b"", new or b"")
            stamps.write(caller, stamps.after_own_write(stamps.read(caller), name, old, new))
