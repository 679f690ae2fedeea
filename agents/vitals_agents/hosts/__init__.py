"""Plain facts about each agent host. A new host is one module and its entry in `HOSTS`."""

from vitals_agents.hosts import claude_code, codex, copilot, cursor, gemini, grok, kimi, opencode, pi, qwen
from vitals_agents.hosts.model import Host, Place

__all__ = ["HOSTS", "Host", "Place", "by_name"]

HOSTS: tuple[Host, ...] = tuple(
    module.HOST for module in (claude_code, codex, gemini, opencode, pi, kimi, copilot, cursor, grok, qwen)
)
"""A host that imitates another's variables comes after the one that it imitates."""


def by_name(name: str) -> Host:
    """Raises KeyError for a name that no host has."""
    return {host.name: host for host in HOSTS}[name]
