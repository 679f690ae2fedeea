"""Where the calling session's usage is being written, by its host's word and without the index."""

import os

from vitals_gatekeeper.guard.payloads import Call


def of(call: Call) -> list[str]:
    """The files and folders that exist, its subagents' among them."""
    return [
        path for path in _candidates(call.use.host, call.use.session or "", call.log) if os.path.exists(path)
    ]


def _candidates(host: str, session: str, log: str) -> list[str]:
    session = os.path.basename(session).strip(".")
    if host == "claude-code":
        return [log, log.removesuffix(".jsonl")]
    if host == "gemini" and log and session:
        return [log, os.path.join(os.path.dirname(log), session)]
    if host not in ("qwen", "opencode", "copilot", "kimi", "grok"):
        return [log]
    from vitals_agents import hosts

    folder = hosts.by_name(host).folder()
    if host == "qwen":
        # Usage is kept apart from the chat, in the folder that holds projects/PROJECT/chats/LOG.
        return [log, os.path.normpath(f"{log}/../../../../usage") if log else str(folder / "usage")]
    if host == "opencode":
        from vitals_agents.logs import catalog

        return list(map(str, catalog.roots_of(host)))
    if not session:
        return []
    if host == "copilot":
        return [str(folder / "session-state" / session / "events.jsonl")]
    return [str(project / session) for project in folder.glob("sessions/*")]
