"""The one block that every change passes through: an intent on entry, an outcome on exit."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

from vitals_core.errors import VitalsError, cause
from vitals_core.processes import process
from vitals_core.redact import redact, redact_argv
from vitals_snapshots import compare, history
from vitals_snapshots.history import Seen
from vitals_snapshots.model import Actor, JobChange, Source
from vitals_snapshots.schedulers import is_crontab
from vitals_snapshots.store import journal, manifests
from vitals_snapshots.store.journal import Entry, Open

Sources = Mapping[str, Source]
OnCommit = Callable[[Sources, Sources], None]
"""Called under the lock with the sources before and after, once the outcome is journaled."""


class Change:
    """The block sets `status`. The rest is filled in when it ends."""

    def __init__(self, seq: int) -> None:
        self.seq = seq
        self.status: int | None = None
        self.after: Sources = {}
        self.changes: list[JobChange] = []
        self.left_alone: set[str] = set()
        """Sources that the block gave up on, so that whatever changed there is someone else's work."""
        self.unrecorded = ""
        """Why the outcome could not be journaled. The next look then closes the intent."""


@contextlib.contextmanager
def journaled(
    seen: Seen,
    actor: Actor,
    argv: Sequence[str],
    *,
    kind: str = "change",
    names: Sequence[str] = (),
    before: Sources | None = None,
    undoes: int | None = None,
    hold_lock: bool = True,
    on_commit: OnCommit | None = None,
) -> Iterator[Change]:
    """Use inside `history.observed`. The lock stays held only for a change to crontabs alone.

    `names` are the units or labels that the command names. `before` stands in for the captured
    sources as the state that undo returns to.
    """
    before = seen.sources if before is None else before
    snapshot = seen.snapshot
    if before != seen.sources:
        snapshot = manifests.put({**seen.records, **{n: manifests.record_of(s) for n, s in before.items()}})
    exact = [name for name in names if not set(name) & set("*?[")]
    intent = Entry(
        *(seen.tip.seq + 1, time.time(), kind, "running", actor.key, actor.label, snapshot),
        argv=redact_argv(argv),
        sources=list(before),
        units=dict.fromkeys(before, exact) if exact else {},
        undoes=undoes,
        host=actor.host,
        session=actor.session,
        cwd=_working_folder(),
    )
    me = process(os.getpid())
    owed = Open(intent.seq, os.getpid(), me.start if me else 0, intent.sources)
    tip = journal.append_entry(intent, seen.tip._replace(open=[*seen.tip.open, owed]))
    if not (hold_lock and before and all(map(is_crontab, before))):
        seen.lock.release()
    change = Change(intent.seq)
    try:
        yield change
    finally:
        before = {name: source for name, source in before.items() if name not in change.left_alone}
        try:
            if change.status == 0 and argv and argv[0] == "launchctl":
                from vitals_snapshots.schedulers.launchd.settling import settle

                for source in before.values():
                    settle(source, argv[1:], exact)
            _record_outcome(change, intent, seen, before, names, tip)
            if on_commit:
                on_commit(before, change.after)
        except (OSError, VitalsError) as error:
            change.unrecorded = cause(error)


def _record_outcome(
    change: Change, intent: Entry, seen: Seen, before: Sources, names: Sequence[str], began: journal.Tip
) -> None:
    now, _ = history.capture_and_lock(list(before), seen.lock)
    change.after = now.sources
    theirs = _touched_meanwhile(intent.seq, began, now.tip)
    change.changes = [
        found
        for name, source in before.items()
        for found in compare.changes(source, now.sources[name], names)
        if found.subject not in theirs or compare.is_named(found.subject, names)
    ]
    outcome = intent._replace(
        status="interrupted" if change.status is None else "done",
        after=now.snapshot,
        sources=list(before),
        exit=change.status,
        units=intent.units if change.status == 0 else {},
    )
    tip = now.tip._replace(open=[other for other in now.tip.open if other.seq != intent.seq])
    journal.append_entry(compare.with_changes(outcome, change.changes), tip)


def _touched_meanwhile(seq: int, began: journal.Tip, now: journal.Tip) -> set[str]:
    """The units of changes that overlapped this one, so that undoing it leaves theirs alone."""
    wanted = ({intent.seq for intent in began.open} | set(range(seq, now.seq + 1))) - {seq}
    units: set[str] = set()
    for entry in journal.entries() if wanted else ():
        if entry.seq in wanted:
            wanted.remove(entry.seq)
            units.update(*entry.units.values())
        if not wanted:
            break
    return units


def _working_folder() -> str | None:
    try:
        return redact(os.getcwd())
    except OSError:
        return None
