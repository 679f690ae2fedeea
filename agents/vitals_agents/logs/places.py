"""Where each built-in host keeps its logs. Apart from the readers, so that finding nothing new loads none."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from vitals_agents import hosts
from vitals_core.files import read_text
from vitals_core.paths import home, xdg_data

CODEX_FOLDERS = ("sessions", "archived_sessions")
CURSOR_TRANSCRIPTS = "agent-transcripts"


class Place(NamedTuple):
    """`roots` and `wants` are those of a `Reader`. Folders with a name in `skipped` are not searched."""

    roots: Callable[[Sequence[Path]], list[Path]]
    wants: Callable[[str], bool]
    skipped: tuple[str, ...] = ()


def is_qwen_ledger(path: str) -> bool:
    return os.path.basename(path).startswith("token-usage-")


def _folder(host: str) -> Path:
    return hosts.by_name(host).folder()


def _absolute(name: str | Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(name)))


def _below(own: Sequence[Path], extra: Sequence[Path], *names: str) -> list[Path]:
    """An extra folder is a host's folder if it has one of `names` in it, and otherwise holds logs itself."""
    found = [folder / name for folder in own for name in names]
    for folder in extra:
        found += [folder / name for name in names if os.path.isdir(folder / name)] or [folder]
    return list(dict.fromkeys(found))


def _claude_roots(extra: Sequence[Path]) -> list[Path]:
    moved = os.environ.get("CLAUDE_CONFIG_DIR", "").strip()
    names = [moved] if os.path.isdir(moved) else [name.strip() for name in moved.split(",") if name.strip()]
    config = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    names = names or ["~/.claude", f"{config}/claude", "~/.config/claude"]
    folders = [Path(os.path.expanduser(name)).absolute() for name in names]
    own = [
        folder.parent if folder.name == "projects" and not os.path.isdir(folder / "projects") else folder
        for folder in folders
    ]
    return _below(own, extra, "projects")


def _codex_wants(path: str) -> bool:
    return path.endswith(".jsonl") and os.path.basename(path) not in ("history.jsonl", "session_index.jsonl")


def _copilot_wants(path: str) -> bool:
    """Older releases keep one ID.jsonl for each session, with no folder."""
    folder, _, name = path.rpartition("/")
    return name == "events.jsonl" or (name.endswith(".jsonl") and folder.endswith("/session-state"))


def _kimi_roots(extra: Sequence[Path]) -> list[Path]:
    older = _absolute(os.environ.get("KIMI_SHARE_DIR") or home() / ".kimi")
    return _below([_folder("kimi"), older], extra, "sessions")


def _opencode_named() -> list[Path]:
    named = os.environ.get("OPENCODE_DB", "")
    return [] if named in ("", ":memory:") else [xdg_data() / "opencode" / os.path.expanduser(named)]


def _opencode_wants(path: str) -> bool:
    """Each release channel has its own database, such as opencode-stable.db."""
    name = os.path.basename(path)
    return (name.startswith("opencode") and name.endswith(".db")) or any(
        os.path.realpath(path) == os.path.realpath(named) for named in _opencode_named()
    )


def _pi_roots(extra: Sequence[Path]) -> list[Path]:
    try:
        chosen = json.loads(read_text(_folder("pi") / "settings.json", 1, "replace"))["sessionDir"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        chosen = ""
    named = (os.environ.get("PI_CODING_AGENT_SESSION_DIR", ""), str(chosen))
    # A relative folder is inside each project, where it cannot be found from here.
    moved = [Path(path) for path in map(os.path.expanduser, named) if os.path.isabs(path)]
    return [_folder("pi") / "sessions", *moved, *extra]


def _qwen_roots(extra: Sequence[Path]) -> list[Path]:
    moved = os.environ.get("QWEN_RUNTIME_DIR")
    folders = [_folder("qwen"), *([_absolute(moved)] if moved else [])]
    return [*_below(folders, (), "projects", "tmp", "usage"), *extra]


def _qwen_wants(path: str) -> bool:
    in_chats = not {"chats", "subagents"}.isdisjoint(path.split("/")[-3:-1])
    return path.endswith(".jsonl") and (in_chats or is_qwen_ledger(path))


OF = {
    "claude-code": Place(_claude_roots, lambda path: path.endswith((".jsonl", "/calls.jsonl.record"))),
    "codex": Place(lambda extra: _below([_folder("codex")], extra, *CODEX_FOLDERS), _codex_wants),
    "copilot": Place(lambda extra: [_folder("copilot") / "session-state", *extra], _copilot_wants),
    "cursor": Place(
        lambda extra: _below([_folder("cursor")], extra, "projects"),
        lambda path: path.endswith(".jsonl") and f"/{CURSOR_TRANSCRIPTS}/" in path,
    ),
    "gemini": Place(
        lambda extra: [_folder("gemini") / "tmp", *extra],
        lambda path: path.endswith((".jsonl", ".json")) and "chats" in path.split("/")[-3:-1],
    ),
    "grok": Place(
        lambda extra: _below([_folder("grok")], extra, "sessions"),
        lambda path: path.endswith(("/updates.jsonl", "/usage.json")),
    ),
    "kimi": Place(_kimi_roots, lambda path: path.endswith("/wire.jsonl")),
    # Its snapshots are git repositories of whole projects.
    "opencode": Place(
        lambda extra: [xdg_data() / "opencode", *_opencode_named(), *extra], _opencode_wants, ("snapshot",)
    ),
    "pi": Place(_pi_roots, lambda path: path.endswith(".jsonl")),
    "qwen": Place(_qwen_roots, _qwen_wants),
}
