"""How each host's hook differs from the usual one. A host that is not listed gets the defaults.

These are apart from the hosts' descriptions so that a tool call loads one module and not all of those.
"""

from typing import Literal, NamedTuple


class Dialect(NamedTuple):
    """The forms of `refusal` and `notes` are spelled out in `protocols`."""

    refusal: Literal["nested", "flat", "decision", "permission", "status"] = "nested"
    notes: Literal["stderr", "nested", "flat", "system", "permission"] = "stderr"
    model_reads_notes: bool = False
    """Whether its model is known to read what a hook says about a call that it lets through."""
    sets_project: bool = False
    """Whether it sets CLAUDE_PROJECT_DIR, which the others only inherit from an agent that started them."""
    borrows_hooks: bool = False
    """Whether it runs other hosts' hooks as well as its own, so that one call can arrive several times."""


LISTED = {
    "claude-code": Dialect(notes="nested", model_reads_notes=True, sets_project=True),
    "codex": Dialect(notes="nested", model_reads_notes=True),
    "gemini": Dialect("decision", "system", sets_project=True),
    "opencode": Dialect("status"),
    "pi": Dialect("status"),
    "kimi": Dialect(),
    "copilot": Dialect("flat", "flat", sets_project=True, borrows_hooks=True),
    "cursor": Dialect("permission", "permission", borrows_hooks=True),
    "grok": Dialect("decision", borrows_hooks=True),
    "qwen": Dialect(notes="nested", sets_project=True),
}


def of(host: str) -> Dialect:
    return LISTED.get(host, Dialect())


def is_known(host: str) -> bool:
    return host in LISTED or host in names()


def names() -> list[str]:
    from vitals_agents.hosts import HOSTS

    return [host.name for host in HOSTS]
