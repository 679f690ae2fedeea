"""Kimi Code and the older Kimi CLI, from their descriptions. Each keeps one `wire.jsonl` an agent."""

import os
from collections.abc import Sequence
from pathlib import Path

from vitals_agents import hosts
from vitals_agents.logs import loose
from vitals_agents.logs.reader import Lines, State
from vitals_agents.logs.records import Batch
from vitals_core.paths import home


def roots(extra: Sequence[Path]) -> list[Path]:
    older = os.path.abspath(os.path.expanduser(os.environ.get("KIMI_SHARE_DIR") or home() / ".kimi"))
    return loose.log_folders([hosts.by_name("kimi").folder(), Path(older)], extra, "sessions")


def wants(path: str) -> bool:
    return path.endswith("/wire.jsonl")


def is_lines(path: str) -> bool:
    return True


def read(path: str, lines: Lines, state: State, batch: Batch) -> None:
    from vitals_agents.logs.readers.kimi import wire

    wire.read(Path(path), lines, state, batch)
