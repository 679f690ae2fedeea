"""Go back to a whole snapshot, and carry out any set of plans as one journaled change."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from vitals_core.errors import UsageError, VitalsError
from vitals_core.redact import shown
from vitals_snapshots import compare, history
from vitals_snapshots.apply import run_steps
from vitals_snapshots.journaled import Change, OnCommit, journaled
from vitals_snapshots.model import Actor, JobChange, Plan, Source
from vitals_snapshots.schedulers import is_crontab, scheduler_name, scheduler_of
from vitals_snapshots.store import journal, manifests
from vitals_snapshots.store.journal import Entry


class Proposal(NamedTuple):
    """Plans made from the sources as they were in `current`.

    `discards` are other callers' changes that the plans would take back. `skipped` says which
    sources cannot be restored just now, and why.
    """

    current: Mapping[str, Source]
    plans: Sequence[Plan]
    discards: Sequence[Entry] = ()
    skipped: Sequence[str] = ()

    @property
    def ours(self) -> list[Plan]:
        return [plan for plan in self.plans if plan.steps and (not plan.needs_root or os.geteuid() == 0)]

    @property
    def for_root(self) -> list[Plan]:
        return [plan for plan in self.plans if plan.steps and plan.needs_root and os.geteuid() != 0]

    def changes(self, plan: Plan) -> list[JobChange]:
        return scheduler_of(plan.target.name).changes(self.current[plan.target.name], plan.target)


class Overtaken(VitalsError):
    """A source changed between the plan and its first step."""


def propose(snapshot: str, current: Mapping[str, Source], actor: Actor, only: Sequence[str] = ()) -> Proposal:
    records = manifests.get(snapshot)
    for wanted in only:
        if not any(wanted in (name, scheduler_name(name)) for name in records):
            raise UsageError(
                f"snapshot {snapshot} has no source '{shown(wanted)}'; it has {', '.join(records)}"
            )
    later = list(_entries_since(snapshot))
    plans, skipped = [], []
    for name, record in records.items():
        if only and name not in only and scheduler_name(name) not in only:
            continue
        if record["state"] == "not captured":
            skipped += [f"{name} was not captured in that snapshot"] if only else []
        elif name not in current or current[name].state == "not captured":
            skipped.append(
                f"{name} cannot be read now: {current[name].reason if name in current else 'it is gone'}"
            )
        else:
            touched = {unit for entry in later for unit in entry.units.get(name, ())}
            plans.append(scheduler_of(name).plan(current[name], manifests.source_of(name, record), touched))
    proposal = Proposal(current, plans, skipped=skipped)
    return proposal._replace(discards=_discarded(proposal, later, actor))


def _entries_since(snapshot: str) -> Iterator[Entry]:
    """Newest first, back to when the machine was last in that state."""
    seen = set()
    for line in journal.backwards():
        if snapshot in (line.get("after"), line.get("snapshot")):
            return
        if (entry := journal.entry_of(line)) and entry.seq not in seen:
            seen.add(entry.seq)
            yield entry
            if entry.before == snapshot and entry.status != "running":
                return


def _discarded(proposal: Proposal, later: Sequence[Entry], actor: Actor) -> list[Entry]:
    keys = {(c.source, compare.key_of(c.subject)) for plan in proposal.ours for c in proposal.changes(plan)}
    sources = {source for source, _ in keys}
    discarded, mine = [], set()
    for entry in later:
        made = {(change.source, change.key) for change in entry.changes}
        if entry.caller == actor.key:
            mine |= {(change.source, change.key) for change in entry.changes if _is_of_a_file(change.action)}
            continue
        # A hand edit is observed first and then credited to the caller whose reload took it in.
        theirs = made - mine if entry.kind == "observed" else made
        if theirs & keys or (entry.more and sources.intersection(entry.sources)):
            discarded.append(entry)
    return discarded


def _is_of_a_file(action: str) -> bool:
    return any(word in action for word in ("added", "edited", "changed", "removed"))


def carry_out(
    proposal: Proposal,
    actor: Actor,
    argv: Sequence[str],
    *,
    kind: str,
    undoes: int | None = None,
    on_commit: OnCommit | None = None,
) -> Change:
    """Snapshot, apply the plans that we may, and check the result. Raises unless all of it held."""
    plans = sorted(proposal.ours, key=lambda plan: is_crontab(plan.target.name))
    named = sorted({change.subject for p in plans for change in proposal.changes(p) if change.incidental})
    # With nothing to do the sources are named all the same: an entry with none is a remote change.
    with history.observed([plan.target.name for plan in plans or proposal.plans]) as seen:
        for name, source in seen.sources.items():
            _require_unchanged(proposal.current[name], source)
        failures = []
        with journaled(
            seen, actor, argv, kind=kind, names=named, undoes=undoes, on_commit=on_commit
        ) as change:
            for plan in plans:
                try:
                    _apply(plan, seen)
                except VitalsError as error:
                    failures.append(str(error))
                    if isinstance(error, Overtaken) and len(plans) > 1:
                        change.left_alone.add(plan.target.name)
            change.status = 1 if failures else 0
    if change.unrecorded:
        failures.append(f"the result could not be recorded: {change.unrecorded}")
    failures = failures or [line for plan in plans for line in _shortfalls(plan, change.after)]
    if failures:
        raise VitalsError(f"{'; '.join(failures)}. `vitals undo {change.seq}` takes back what was done.")
    return change


def _apply(plan: Plan, seen: history.Seen) -> None:
    name = plan.target.name
    if not is_crontab(name):
        run_steps(plan.steps)
        return
    # The lock may have been let go while a manager ran. It is kept from here to the outcome.
    seen.lock.acquire()
    _require_unchanged(seen.sources[name], scheduler_of(name).capture(name))
    run_steps(plan.steps, keep_open=(seen.lock.descriptor,))


def _require_unchanged(planned_from: Source, now: Source) -> None:
    if now.state == "not captured":
        raise VitalsError(f"{now.name} cannot be read: {shown(now.reason)}")
    if compare.changes(planned_from, now):
        raise Overtaken(f"{now.name} changed after the plan was made and was left alone; run this again")


def _shortfalls(plan: Plan, after: Mapping[str, Source]) -> list[str]:
    result = after[plan.target.name]
    if result.state == "not captured":
        return [f"{result.name} could not be checked: {shown(result.reason)}"]
    return [
        f"{result.name} differs from the plan: {change.action} {shown(change.subject)}"
        for change in compare.changes(plan.target, result)
    ]
