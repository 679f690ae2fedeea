"""Answer a host in its own protocol.

A call that may go on gets no verdict at all, since an explicit allow would skip the host's own permission
prompt. Cursor alone needs one: it takes silence for a broken hook.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from vitals_gatekeeper.guard.model import Answer

HOSTS = ("claude-code", "codex", "gemini", "opencode", "pi", "kimi", "copilot", "cursor", "grok", "qwen")

PASS_ON_NOTES = ("claude-code", "codex")
"""The hosts whose model is known to read what a hook says about a call that it lets through."""


class Ruling(NamedTuple):
    """`reason` explains an ask or a deny. `notes` are for a call that goes on."""

    answer: Answer = "allow"
    reason: str = ""
    notes: Sequence[str] = ()

    def noting(self, *notes: str) -> "Ruling":
        return self._replace(notes=(*self.notes, *notes))


class Reply(NamedTuple):
    stdout: str = ""
    stderr: str = ""
    status: int = 0


def reply(host: str, ruling: Ruling) -> Reply:
    notes = "\n".join(f"vitals: {note}" for note in ruling.notes)
    if ruling.answer == "allow":
        return _passing(host, notes)
    reason = "\n".join(filter(None, (f"vitals: {ruling.reason}", notes)))
    if host in ("pi", "opencode"):
        return Reply(stderr=reason + "\n", status=2)
    if host in ("gemini", "grok"):
        return _printing({"decision": "deny", "reason": reason})
    if host == "cursor":
        return _printing({"permission": "deny", "user_message": reason, "agent_message": reason})
    verdict = {"permissionDecision": ruling.answer, "permissionDecisionReason": reason}
    return _printing(verdict if host == "copilot" else _nested(verdict))


def _passing(host: str, notes: str) -> Reply:
    if host == "cursor":
        said = {"user_message": notes, "agent_message": notes} if notes else {}
        return _printing({"permission": "allow", **said})
    if not notes:
        return Reply()
    if host in ("claude-code", "codex", "qwen"):
        return _printing({"systemMessage": notes, **_nested({"additionalContext": notes})})
    if host == "gemini":
        return _printing({"systemMessage": notes})
    if host == "copilot":
        return _printing({"additionalContext": notes})
    return Reply(stderr=notes + "\n")


def _nested(fields: dict[str, str]) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **fields}}


def _printing(answer: object) -> Reply:
    return Reply(json.dumps(answer) + "\n")
