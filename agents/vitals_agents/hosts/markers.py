"""How a host shows itself to the commands that it runs. Kept apart because the gate imports it."""

from typing import NamedTuple


class Markers(NamedTuple):
    """`session` and `pid` name the variables that hold those; any of `flags` only says that it is there."""

    host: str
    programs: tuple[str, ...]
    flags: tuple[str, ...] = ()
    session: str = ""
    pid: str = ""
    thread: str = ""
    """Stands in for `session` in releases that do not set it."""


# Hosts that imitate another's variables come before the one they imitate.
MARKERS = (
    Markers("qwen", ("qwen",), ("QWEN_CODE",), "QWEN_CODE_SESSION_ID"),
    Markers("grok", ("grok",), ("GROK_AGENT",), "GROK_SESSION_ID"),
    Markers("cursor", ("cursor-agent",), ("CURSOR_AGENT",)),
    Markers("copilot", ("copilot",), ("COPILOT_CLI",), "COPILOT_AGENT_SESSION_ID"),
    Markers("kimi", ("kimi", "Kimi Code", "kimi-code")),
    Markers("pi", ("pi",), ("PI_CODING_AGENT",), "PI_SESSION_ID"),
    Markers("opencode", ("opencode", ".opencode"), ("OPENCODE",), pid="OPENCODE_PID"),
    Markers("gemini", ("gemini",), ("GEMINI_CLI",)),
    Markers(
        "codex",
        ("codex", "codex-linux-san"),
        ("CODEX_THREAD_ID", "CODEX_SANDBOX"),
        "CODEX_SESSION_ID",
        thread="CODEX_THREAD_ID",
    ),
    Markers("claude-code", ("claude", "claude.exe"), ("CLAUDECODE",), "CLAUDE_CODE_SESSION_ID", "CLAUDE_PID"),
)
