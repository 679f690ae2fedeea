"""A project's files, each folder listed once however many imports ask about it."""

import os
import re
from collections import deque
from functools import cached_property
from pathlib import Path
from typing import Any

import tomli

from vitals_core.files import read_text
from vitals_core.jsonfile import parse_json

_SOURCE_MIB = 1
_MANIFEST_MIB = 32
_MOST_FOLDERS = 10_000
_NOT_SOURCE = frozenset({"node_modules", "__pycache__", "site-packages"})
_HIDDEN_SOURCE = frozenset({".github", ".ci", ".devcontainer", ".storybook"})


class CannotTell(Exception):
    """What would settle a file's imports is missing or unreadable, so any finding would be a guess."""


def read_source(path: Path, most_mib: int = _SOURCE_MIB) -> str:
    try:
        text = read_text(str(path), most_mib, "replace")
    except ValueError as error:
        raise CannotTell(path) from error
    if "\0" in text:
        raise CannotTell(path)
    return text


def text_of(path: Path) -> str:
    try:
        return read_source(path, _MANIFEST_MIB)
    except (OSError, CannotTell):
        return ""


def json_of(path: Path) -> dict[str, Any]:
    """JSON with the comments and last commas that tsconfig allows."""
    try:
        return table(parse_json(text_of(path)).value)
    except ValueError as error:
        raise CannotTell(path) from error


def toml_of(text: str) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except (ValueError, RecursionError) as error:
        raise CannotTell from error


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


class Project:
    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.abspath(root))
        self._listings: dict[str, frozenset[str]] = {}

    def names(self, folder: Path | str) -> frozenset[str]:
        key = str(folder)
        if key not in self._listings:
            try:
                self._listings[key] = frozenset(os.listdir(key))
            except (OSError, ValueError):
                self._listings[key] = frozenset()
        return self._listings[key]

    def upward(self, folder: Path) -> list[Path]:
        """`folder` and its parents, as far as the root."""
        return [folder, *folder.parents][: max(1, len(folder.parts) - len(self.root.parts) + 1)]

    @cached_property
    def main_checkout(self) -> Path:
        """A linked worktree often borrows the environment of the checkout that it came from."""
        link = re.match(r"gitdir: (.+)/\.git/worktrees/", text_of(self.root / ".git"))
        return self.root / link[1] if link else self.root

    @cached_property
    def tree(self) -> dict[str, frozenset[str]]:
        """What each source folder holds, shallowest first. An environment is listed but not entered."""
        found: dict[str, frozenset[str]] = {}
        waiting = deque([str(self.root)])
        while waiting and len(found) < _MOST_FOLDERS:
            folder = waiting.popleft()
            try:
                with os.scandir(folder) as scan:
                    entries = list(scan)
            except OSError:
                continue
            names = found[folder] = frozenset(entry.name for entry in entries)
            if len(found) > 1 and names & {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}:
                continue
            waiting += (entry.path for entry in entries if _holds_source(entry))
        return found

    def named(self, name: str) -> list[Path]:
        return [Path(folder, name) for folder, names in self.tree.items() if name in names]


def _holds_source(entry: os.DirEntry[str]) -> bool:
    hidden = entry.name.startswith(".") and entry.name not in _HIDDEN_SOURCE
    return not hidden and entry.name not in _NOT_SOURCE and entry.is_dir(follow_symlinks=False)
