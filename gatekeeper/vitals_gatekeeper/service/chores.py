"""The child's side of a step: `python -m vitals_gatekeeper.service.chores MODULE:FUNCTION`."""

import contextlib
import os
import pkgutil
import sys
import time

from vitals_core.errors import VitalsError


def index() -> None:
    from vitals_agents.index import database, update

    with contextlib.closing(database.connect()) as db:
        update.catch_up(db)


def prune() -> None:
    from vitals_core import config
    from vitals_gatekeeper.gate import stamps
    from vitals_snapshots.store import upkeep

    settings, now = config.load(), time.time()
    if settings.problems:
        # The default may be shorter than what the user meant to keep, and nobody is here to see a warning.
        raise VitalsError(f"nothing is pruned until the config is mended: {settings.problems[0]}")
    upkeep.prune(now - settings.snapshots_keep, now)
    stamps.prune(now - max(settings.snapshots_keep, settings.gate_window))


if __name__ == "__main__":
    os.nice(10)
    try:
        pkgutil.resolve_name(sys.argv[1])()
    except (OSError, VitalsError) as error:
        sys.exit(" ".join(str(error).split()))
