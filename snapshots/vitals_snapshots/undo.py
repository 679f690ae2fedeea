"""Revert one change, and only its lines or units."""

from collections.abc import Iterator, Mapping, Set

from vitals_core.errors import VitalsError
from vitals_core.paths import tilde
from vitals_core.redact import shown
from vitals_snapshots.model import Actor, File, Source
from vitals_snapshots.restore import Proposal
from vitals_snapshots.schedulers import is_crontab, scheduler_name, scheduler_of, tree
from vitals_snapshots.schedulers.cron import merge, spool
from vitals_snapshots.store import journal, manifests
from vitals_snapshots.store.journal import Entry


def with_undoers() -> Iterator[tuple[Entry, int | None]]:
    """Newest first, each change with the undo that has reverted it, if that undo still stands."""
    undone_by: dict[int, int] = {}
    for entry in journal.entries():
        if entry.undoes and entry.exit == 0 and entry.seq not in undone_by:
            undone_by.setdefault(entry.undoes, entry.seq)
        yield entry, undone_by.get(entry.seq)


def choose(seq: int | None, actor: Actor) -> Entry:
    """Change `seq`, or else the actor's last change that did anything and still stands."""
    other = None
    for entry, undone_by in with_undoers():
        if entry.seq == seq:
            if undone_by:
                raise VitalsError(f"change {seq} was already undone; `vitals undo {undone_by}` redoes it")
            return entry
        is_remote = not entry.sources and entry.exit == 0
        if seq is None and (entry.changes or is_remote) and not undone_by and entry.kind != "undo":
            if entry.caller == actor.key:
                return entry
            other = other or entry
    if seq is not None:
        raise VitalsError(f"there is no change {seq}. `vitals log` lists them.")
    hint = (
        f" The last by anyone else ({other.actor}) is undone with `vitals undo {other.seq}`." if other else ""
    )
    raise VitalsError(f"you have no change to undo.{hint}")


def propose(entry: Entry, current: Mapping[str, Source]) -> Proposal:
    if not entry.sources:
        raise VitalsError(
            f"change {entry.seq} was aimed at another machine, so it is not restorable. "
            "To undo an earlier one, give its number from `vitals log`."
        )
    if entry.after is None:
        raise VitalsError(f"change {entry.seq} is still running; try again when it has ended")
    plans = []
    for name in entry.sources:
        before, after = manifests.load(entry.before, name), manifests.load(entry.after, name)
        now = current.get(name, Source(name, "not captured", reason="it is gone"))
        if unseen := next((s for s in (now, before, after) if s.state == "not captured"), None):
            raise VitalsError(
                f"change {entry.seq} not undone: {name} was not captured: {shown(unseen.reason)}"
            )
        units = set(entry.units.get(name, ()))
        try:
            wanted = _reverted(before, after, now, units)
        except VitalsError as conflict:
            raise VitalsError(
                f"change {entry.seq} not undone: {conflict}\nUndo the later change first (`vitals log`), "
                f"or go back whole with `vitals restore {entry.before} --only {name}`."
            ) from None
        plans.append(scheduler_of(name).plan(now, wanted, units))
    return Proposal(current, plans)


def _reverted(before: Source, after: Source, now: Source, units: Set[str]) -> Source:
    if is_crontab(now.name):
        return spool.holding(now.name, merge.reverted(*map(spool.table_of, (before, after, now))))
    scheduler = scheduler_of(now.name)
    subjects = {
        path: subject for s in (before, after, now) for path, subject in scheduler.subjects(s).items()
    }
    edited = {subjects.get(path, path) for path in tree.differing_paths(before, after)}
    if scheduler_name(now.name) != "cron":
        edited &= units
    files: dict[str, File] = dict(now.files)
    moved_on = set(tree.differing_paths(after, now))
    for path in tree.differing_paths(before, now):
        if subjects.get(path, path) not in edited:
            continue
        if path in moved_on:
            raise VitalsError(f"{shown(tilde(path))} has changed since")
        files.pop(path, None)
        if path in before.files:
            files[path] = before.files[path]
    state = "present" if files else before.state
    return now._replace(state=state, files=files, live=_reverted_live(before, after, now, units))


def _reverted_live(before: Source, after: Source, now: Source, units: Set[str]) -> Mapping[str, str] | None:
    if before.live is None or after.live is None or now.live is None:
        return now.live
    changed = {unit for unit in units if before.live.get(unit) != after.live.get(unit)}
    kept = {unit: state for unit, state in now.live.items() if unit not in changed}
    return kept | {unit: state for unit, state in before.live.items() if unit in changed}
