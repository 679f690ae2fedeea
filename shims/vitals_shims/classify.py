"""What a command line would do: read, mutate, or change the machine's power state."""

from collections.abc import Sequence

from vitals_shims.grammar import crontab, launchctl, systemctl
from vitals_shims.grammar.call import Call

__all__ = ["Call", "classify"]

_GRAMMARS = {"crontab": crontab.parse, "systemctl": systemctl.parse, "launchctl": launchctl.parse}


def classify(command: str, args: Sequence[str]) -> Call:
    """`command` is crontab, systemctl or launchctl. An unknown verb counts as a mutation."""
    return _GRAMMARS[command](args)
