"""Whether the user has trusted our hook in Codex. vitals only reads that answer, and never gives it."""

import hashlib
import json
from typing import Any

from vitals_agents.hosts.codex import HOST
from vitals_core.errors import VitalsError
from vitals_installer import kinds
from vitals_installer.editors import json_file, toml_file
from vitals_installer.plan import read_text, real
from vitals_installer.wiring import guard

ADVICE = "Start `codex` and trust the vitals hook when it asks."
_EVENT = "pre_tool_use"


def is_skipped() -> bool:
    """Whether our hook is there, but untrusted or turned off. `codex exec` then skips it silently."""
    try:
        hashes = _our_hashes()
    except (OSError, VitalsError):
        return False
    try:
        config = read_text(HOST.locate("{folder}/config.toml"))
        states = {key: toml_file.get(config, ["hooks", "state", key]) for key in hashes}
    except (OSError, VitalsError):
        states = {}
    return bool(hashes) and not any(
        isinstance(state, dict) and state.get("trusted_hash") == hashes[key] and state.get("enabled", True)
        for key, state in states.items()
    )


def _our_hashes() -> dict[str, str]:
    """By the key under which Codex files its answer: the file, the event and the hook's position."""
    path = guard.hook_path(HOST)
    groups = json_file.get(read_text(path), ["hooks", HOST.pre_tool.event])
    return {
        f"{file}:{_EVENT}:{outer}:{inner}": _hash(group, hook)
        for outer, group in enumerate(groups if isinstance(groups, list) else [])
        for inner, hook in enumerate(kinds.group(group))
        if kinds.is_our_command(hook)
        for file in (path, real(path.parent) / path.name, real(path))
    }


def _hash(group: dict[str, Any], hook: Any) -> str:
    described = {"event_name": _EVENT, "hooks": [{"async": False, "timeout": 600, **hook}]}
    matcher = {} if group.get("matcher") is None else {"matcher": group["matcher"]}
    text = json.dumps(described | matcher, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()
