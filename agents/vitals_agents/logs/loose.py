"""Steps for logs that are known only from a description, where any field may be missing or differ."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from vitals_agents.logs import calls, decoding
from vitals_agents.logs.reader import Lines, State
from vitals_agents.logs.records import Batch, Call, CallKind, MarkKind, Outcome, Result

Fields = dict[str, Any]
UNKNOWN_MODEL = "unknown"

_ANYTHING: "msgspec.json.Decoder[Any]" = msgspec.json.Decoder()
_LARGEST_SIDE_FILE = 64 << 20
_KIND_OF: dict[CallKind, str] = {
    "shell": "bash shell runterminalcommand runterminalcmd",
    "edit": "edit write writefile strreplace strreplacefile searchreplace multiedit applypatch",
    "read": "read readfile readmediafile",
    "agent": "agent task subagent spawnsubagent agentswarm",
    "skill": "skill",
    "question": "askuserquestion askquestion",
}
_KINDS = {name: kind for kind, names in _KIND_OF.items() for name in names.split()}
_REFUSAL = re.compile(r"(?i)(?:rejected|denied) by (?:the )?user|user (?:rejected|denied)|blocked by .*hook")
_LIMIT = re.compile(r"(?i)(?:usage|rate)[ _]limit|quota")


def fields(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Fields]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(row: Fields, *names: str) -> str:
    """The first of these fields that holds text."""
    return next((value for name in names if isinstance(value := row.get(name), str) and value), "")


def counts(row: Fields, *names: str) -> list[int] | None:
    """None unless the row has one of these fields, and each is a number or null."""
    values = [row.get(name) for name in names]
    if row.keys().isdisjoint(names) or any(type(value) not in (int, float, type(None)) for value in values):
        return None
    return [decoding.tokens(value) for value in values]


def parsed(data: bytes) -> Any:
    return decoding.decoded(_ANYTHING, data)


def rows(lines: Lines, batch: Batch) -> Iterator[tuple[int, Fields]]:
    for offset, line in lines:
        row = parsed(line)
        if isinstance(row, dict):
            yield offset, row
        elif row is None and line.strip() != b"null":
            batch.bad_lines += 1


def is_plain_file(path: Path) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def side_bytes(path: Path) -> bytes:
    """A file that describes a log. Nothing if it is missing, a symlink or unreadable."""
    try:
        usable = is_plain_file(path) and path.stat().st_size <= _LARGEST_SIDE_FILE
        return path.read_bytes().removeprefix(b"\xef\xbb\xbf") if usable else b""
    except OSError:
        return b""


def side_file(path: Path) -> Fields:
    return fields(parsed(side_bytes(path)))


def call(key: int, session: str, time: float, tool: str, offset: int, arguments: object) -> Call:
    """Tells a call's kind from the names that hosts commonly give their tools and arguments."""
    if isinstance(arguments, str):
        arguments = parsed(arguments.encode("utf-8", "replace")) or {"input": arguments}
    given = fields(arguments)
    head = key, session, time, tool, offset
    kind = _KINDS.get(tool.replace("_", "").lower(), "other")
    path = text(given, "path", "file_path", "target_file")
    if kind == "shell":
        return calls.shell(*head, text(given, "command"))
    if kind == "edit" and (patch := text(given, "patch", "input")):
        return calls.patch(*head, patch, path)
    if kind == "edit":
        listed = given.get("edits") or given.get("edit")
        changes = items(listed) or [fields(listed) or given]
        old = "\n".join(text(change, "old_string", "old") for change in changes)
        new = "\n".join(text(change, "new_string", "new", "content", "contents") for change in changes)
        return calls.edit(*head, path, old, new)
    whole = _canonical(arguments)
    if kind == "read":
        return calls.read(*head, path, whole)
    target = {"skill": text(given, "skill", "name"), "agent": text(given, "subagent_type")}.get(kind)
    return calls.other(*head, whole, kind, target or None)


def result(key: int, time: float, offset: int, failed: bool, output: object, rank: float) -> Result:
    whole = _canonical(output)
    outcome: Outcome = "ok"
    if failed:
        outcome = "denied" if _REFUSAL.search(whole[:300].decode("utf-8", "replace")) else "failed"
    return Result(key, time, outcome, calls.digest(whole), len(whole), offset, rank)


def note_reply(state: State, reply: str) -> None:
    """Remember whether the agent's latest words were a question."""
    if ending := reply[-200:].rstrip(" \t\r\n*_`"):
        state["asks"] = ending.endswith(("?", "\N{FULLWIDTH QUESTION MARK}"))


def ending(state: State, reason: str, error: object = None) -> MarkKind:
    """How a turn ended, from the host's word for it and its error, if any."""
    asks = state.pop("asks", False)
    said = f"{reason} {error or ''}"[:1000].lower()
    if any(word in said for word in ("cancel", "abort", "interrupt")):
        return "interrupted"
    if _LIMIT.search(said):
        return "limited"
    if error or reason in ("error", "failed"):
        return "error"
    return "asked" if asks else "done"


def _canonical(value: object) -> bytes:
    return msgspec.json.encode(value, order="sorted")
