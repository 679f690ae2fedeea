"""Plan the removal of whole jobs, across schedulers."""

from collections.abc import Mapping, Sequence

from vitals_core.inventory import Item
from vitals_snapshots.model import Source
from vitals_snapshots.restore import Proposal
from vitals_snapshots.schedulers import inventory_of, scheduler_of


def can_retire(item: Item) -> bool:
    return item.origin is not None and not item.stock and not item.removal


def propose(items: Sequence[Item], current: Mapping[str, Source]) -> Proposal:
    plans = []
    for name, source in current.items():
        if chosen := [item for item in items if item.origin == name]:
            touched = {subject for item in chosen for subject in item.subjects}
            plans.append(scheduler_of(name).plan(source, inventory_of(name).without(source, chosen), touched))
    return Proposal(current, plans)
