"""Grok CLI, from its description. Calls and turns are in `updates.jsonl`.

Usage comes from `usage.json` where a session has one, and else from `updates.jsonl`, never from both.
"""

from collections.abc import Sequence
from pathlib import Path

from vitals_agents import hosts
from vitals_agents.logs import loose
from vitals_agents.logs.reader import Lines, State
from vitals_agents.logs.records import Batch


def roots(extra: Sequence[Path]) -> list[Path]:
    return loose.log_folders([hosts.by_name("grok").folder()], extra, "sessions")


def wants(path: str) -> bool:
    return path.endswith(("/updates.jsonl", "/usage.json"))


def is_lines(path: str) -> bool:
    return path.endswith(".jsonl")


def read(path: str, lines: Lines, state: State, batch: Batch) -> None:
    from vitals_agents.logs.readers.grok import updates

    updates.read(Path(path), lines, state, batch)


def read_whole(path: str, state: State, batch: Batch) -> None:
    from vitals_agents.logs.readers.grok import ledger

    ledger.read(Path(path), state, batch)
