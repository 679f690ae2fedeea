"""Claude Code's logs: JSON Lines under `projects/`, one file for each session and each subagent."""

import os
from collections.abc import Sequence
from pathlib import Path

from vitals_agents.logs.reader import Lines, State
from vitals_agents.logs.records import Batch


def roots(extra: Sequence[Path]) -> list[Path]:
    moved = os.environ.get("CLAUDE_CONFIG_DIR", "").strip()
    names = [moved] if os.path.isdir(moved) else [name.strip() for name in moved.split(",") if name.strip()]
    config = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    names = names or ["~/.claude", f"{config}/claude", "~/.config/claude"]
    folders = [Path(os.path.expanduser(name)).absolute() for name in names]
    found = [
        folder
        if folder.name == "projects" and not os.path.isdir(folder / "projects")
        else folder / "projects"
        for folder in folders
    ]
    found += [folder / "projects" if os.path.isdir(folder / "projects") else folder for folder in extra]
    return list(dict.fromkeys(found))


def wants(path: str) -> bool:
    return path.endswith((".jsonl", "/calls.jsonl.record"))


def is_lines(path: str) -> bool:
    return True


def read(path: str, lines: Lines, state: State, batch: Batch) -> None:
    # A run that finds nothing new does not pay for building the decoders.
    from vitals_agents.logs.readers.claude_code.stretch import Stretch

    Stretch(path, state, batch).read(lines)


def read_whole(path: str, state: State, batch: Batch) -> None:
    raise ValueError("Claude Code keeps only JSON Lines logs")
