"""What a log says was offered, and the skills that the user invoked. The index holds neither."""

import json
import os
import re
import time
from collections.abc import Iterator
from typing import Any, Literal

_CHUNK = 1 << 20
_NEEDLES = {
    "claude-code": (
        b'"deferred_tools_delta"',
        b'"mcp_instructions_delta"',
        b'"skill_listing"',
        b'"Base directory for this skill: ',
    ),
    "codex": (b'"<skill>\\n<name>',),
}
_INVOKED = re.compile(r"Base directory for this skill: (.+)|<skill>\n<name>(.+?)</name>")

HOSTS = tuple(_NEEDLES)


class Listed:
    """What the logs of one session hold. `state` is the worst of theirs."""

    def __init__(self) -> None:
        self.tools: set[str] = set()
        self.servers: set[str] = set()
        self.skills: set[str] = set()
        self.invoked: set[str] = set()
        self.state: Literal["read", "gone", "late"] = "read"

    def read(self, host: str, path: bytes | None, deadline: float) -> None:
        if path is None or not path.endswith(b".jsonl"):
            self.state = "gone"
            return
        try:
            for line in _lines_with(path, _NEEDLES[host], deadline):
                try:
                    self._note(json.loads(line))
                except (ValueError, RecursionError):
                    continue
        except TimeoutError:
            self.state = "late"
        except OSError:
            self.state = "gone"

    def _note(self, row: object) -> None:
        attached = _at(row, "attachment")
        kind = _at(attached, "type")
        if kind == "deferred_tools_delta":
            self.tools.update(name for name in _names(attached, "addedNames") if name.startswith("mcp__"))
        elif kind == "mcp_instructions_delta":
            self.servers.update(_names(attached, "addedNames"))
        elif kind == "skill_listing":
            self.skills.update(_names(attached, "names"))
        message = _at(row, "message") or _at(row, "payload")
        if _at(message, "role") == "user":
            content = _at(message, "content")
            for text in [_at(part, "text") for part in content] if isinstance(content, list) else [content]:
                if isinstance(text, str) and (found := _INVOKED.match(text)):
                    self.invoked.add(found[2] or os.path.basename(found[1].strip().rstrip("/")))


def _at(value: object, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _names(value: object, key: str) -> list[str]:
    names = _at(value, key)
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def _lines_with(path: bytes, needles: tuple[bytes, ...], deadline: float) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while time.monotonic() < deadline:
            if not (chunk := file.read(_CHUNK) + file.readline()):
                return
            for needle in needles:
                end = 0
                while (at := chunk.find(needle, end)) >= 0:
                    end = chunk.find(b"\n", at) + 1 or len(chunk)
                    yield chunk[chunk.rfind(b"\n", 0, at) + 1 : end]
    raise TimeoutError
