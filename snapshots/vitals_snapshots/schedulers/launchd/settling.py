"""`bootout` and `remove` can return while the job is still stopping, and so still listed."""

import contextlib
from collections.abc import Sequence

from vitals_core.errors import VitalsError
from vitals_shims.classify import classify
from vitals_snapshots.apply import run_steps
from vitals_snapshots.model import Run, Source
from vitals_snapshots.schedulers.launchd import state


def settle(before: Source, args: Sequence[str], labels: Sequence[str]) -> None:
    """Wait, for a bounded time, until a capture would show what a successful command did."""
    leaving = [label for label in labels if state.status_of(before.live, label).loaded]
    if leaving and classify("launchctl", args).verb in ("bootout", "remove"):
        with contextlib.suppress(VitalsError):
            listed = state.services(state.domain_of(before.name))
            targets = [f"{listed[label].domain}/{label}" for label in leaving if label in listed]
            run_steps(Run(("launchctl", "print", target), until_fails=True) for target in targets)
