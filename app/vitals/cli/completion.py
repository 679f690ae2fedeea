"""What a shell offers after Tab. Nothing here counts as a look or writes anything."""

import contextlib
from collections.abc import Callable

from vitals_core.errors import UsageError, VitalsError

SHELLS = ("bash", "zsh", "fish")
VARIABLE = "_VITALS_COMPLETE"
_MOST_SNAPSHOTS = 20


def script(shell: str) -> str:
    from typer._completion_shared import get_completion_script

    if (shell := shell.lower()) not in SHELLS:
        raise UsageError(f"--completion: choose from {', '.join(SHELLS)}")
    return get_completion_script(prog_name="vitals", complete_var=VARIABLE, shell=shell)


def among(*words: str) -> Callable[[], list[str]]:
    def offered() -> list[str]:
        return list(words)

    return offered


def hosts() -> list[str]:
    from vitals_agents.hosts import HOSTS

    return [host.name for host in HOSTS]


def groupings() -> list[str]:
    from vitals_agents.index.usage import GROUPINGS

    return list(GROUPINGS)


def sections() -> list[str]:
    from vitals.reports import doctor

    return doctor.chosen(None)


def snapshots() -> list[str]:
    from vitals_snapshots.store import upkeep

    with contextlib.suppress(OSError, VitalsError):
        return [each.id for each in upkeep.listed()[:_MOST_SNAPSHOTS]]
    return []
