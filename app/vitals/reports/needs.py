"""All that waits for the owner, each with its reason."""

from collections.abc import Sequence
from typing import Any

from vitals.reports import approvals, inventory
from vitals.reports.inventory import Inventory


def report(scanned: Inventory, sessions: Sequence[dict[str, Any]], now: float) -> list[dict[str, Any]]:
    """`sessions` are the rows of `reports.sessions`."""
    waiting = [row for row in sessions if row["needs_you"] and not row["archived"]]
    return [
        *({"reason": "approval", "approval": entry} for entry in approvals.pending(now)),
        *({"reason": row["needs_you"]["reason"], "session": row} for row in waiting),
        *({"reason": "broken", "job": job} for job in scanned.jobs if inventory.is_broken(job)),
    ]
