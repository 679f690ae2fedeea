"""Bring the record up to date with the machine."""

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from vitals_core.processes import is_alive
from vitals_snapshots import compare
from vitals_snapshots.model import Source
from vitals_snapshots.schedulers import all_sources, is_crontab, scheduler_of
from vitals_snapshots.store import Damaged, journal, manifests
from vitals_snapshots.store.journal import Entry, Tip
from vitals_snapshots.store.lock import StateLock
from vitals_snapshots.store.manifests import Record

OUTSIDE = "outside vitals"
_CAPTURE_TRIES = 3


class Seen(NamedTuple):
    """`sources` as they are now. `snapshot` holds them, and the last known state of the others."""

    sources: Mapping[str, Source]
    records: Mapping[str, Record]
    snapshot: str
    tip: Tip
    lock: StateLock


def every_source() -> list[str]:
    """The machine's sources, and any other table that a gated command has named."""
    named = [name for name in records_or_none(journal.tip().head) if is_crontab(name) and name != "cron"]
    return list(dict.fromkeys([*all_sources(), *named]))


def capture(names: Sequence[str]) -> dict[str, Source]:
    return {name: scheduler_of(name).capture(name) for name in names}


def records_or_none(snapshot: str | None) -> dict[str, Record]:
    """Empty for a damaged snapshot: a fault in the past must not stop the present being recorded."""
    try:
        return manifests.get(snapshot) if snapshot else {}
    except Damaged:
        return {}


@contextlib.contextmanager
def observed(names: Sequence[str]) -> Iterator[Seen]:
    """Capture `names`, journal how they differ from the record, and hold the lock for the block."""
    lock = StateLock()
    try:
        yield _catch_up(*capture_and_lock(names, lock))
    finally:
        lock.release()


def take_snapshot(why: str = "taken by hand") -> str:
    with observed(every_source()) as seen:
        return mark(seen, why).snapshot


def mark(seen: Seen, why: str) -> Seen:
    """Make sure that the journal names the snapshot, so that it is listed and kept."""
    last = next(journal.backwards(), None)
    if last and journal.snapshots_of(last)[-1:] == [seen.snapshot]:
        return seen
    fields = {"time": time.time(), "snapshot": seen.snapshot, "why": why}
    return seen._replace(tip=journal.append("snapshot", fields, seen.tip))


def capture_and_lock(names: Sequence[str], lock: StateLock) -> tuple[Seen, Tip]:
    """Store the sources as they are and leave the lock held. Also gives the tip as it was found."""
    managers = [name for name in names if not is_crontab(name)]
    early: dict[str, Source] = {}
    # Managers are asked without the lock. If the journal moved meanwhile, their answer may be older than it.
    for _ in range(_CAPTURE_TRIES if managers else 0):
        lock.release()
        line = journal.tip().line
        early = capture(managers)
        lock.acquire()
        if not any(set(entry.sources) & set(managers) for entry in journal.entries(line)):
            break
    lock.acquire()
    sources = {name: early.get(name) or scheduler_of(name).capture(name) for name in names}
    found = journal.tip()
    known = records_or_none(found.head)
    fresh = {name: manifests.record_of(source) for name, source in sources.items()}
    records = known | fresh
    snapshot = manifests.put(records)
    best = known | {name: _best_known(known.get(name), record) for name, record in fresh.items()}
    head = snapshot if best == records else manifests.put(best)
    return Seen(sources, records, snapshot, found._replace(head=head), lock), found


def _best_known(known: Record | None, fresh: Record) -> Record:
    """A look from inside a sandbox must not make the record forget what it could not see."""
    if known and fresh["state"] == "not captured":
        return known
    if known and fresh["live"] is None and known["live"] is not None:
        return fresh | {"live": known["live"], "reason": known["reason"]}
    return fresh


def _catch_up(seen: Seen, found: Tip) -> Seen:
    captured = {name for name, source in seen.sources.items() if source.state != "not captured"}
    tip = seen.tip
    for intent in found.open:
        if captured.issuperset(intent.sources) and not is_alive(intent.pid, intent.start):
            tip = _close_as_interrupted(intent.seq, seen, tip)
    if tip.head == found.head:
        return seen._replace(tip=tip)
    unexplained = captured - {name for intent in found.open for name in intent.sources}
    changes = compare.between(records_or_none(found.head), seen.records, unexplained)
    if changes and found.head:
        sources = sorted({change.source for change in changes})
        entry = Entry(tip.seq + 1, time.time(), "observed", "done", "", OUTSIDE, found.head, seen.snapshot)
        tip = journal.append_entry(compare.with_changes(entry._replace(sources=sources), changes), tip)
    elif tip.line == found.line:
        why = "a look" if found.head else "the first look"
        tip = journal.append("snapshot", {"time": time.time(), "snapshot": seen.snapshot, "why": why}, tip)
    return seen._replace(tip=tip)


def _close_as_interrupted(seq: int, seen: Seen, tip: Tip) -> Tip:
    tip = tip._replace(open=[intent for intent in tip.open if intent.seq != seq])
    entry = next((entry for entry in journal.entries() if entry.seq == seq), None)
    if entry is None:
        return tip
    changes = compare.between(records_or_none(entry.before), seen.records, entry.sources)
    entry = entry._replace(status="interrupted", after=seen.snapshot)
    return journal.append_entry(compare.with_changes(entry, changes), tip)
