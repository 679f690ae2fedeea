"""What each agent host needs in its own files. The hosts' differences are data, in `vitals_agents.hosts`."""

from collections.abc import Sequence

from vitals_agents.hosts import HOSTS, Host
from vitals_installer import skill
from vitals_installer.plan import Wish
from vitals_installer.wiring import agent_shell, guard, servers


def wishes(hosts: Sequence[Host], *, shims: bool, hooks: bool, shared_skill: bool = False) -> list[Wish]:
    return [
        *(servers.wish(host, servers.place_for(host)) for host in hosts),
        *(wish for host in hosts if shims for wish in agent_shell.wishes(host)),
        *(wish for host in hosts if hooks for wish in guard.wishes(host)),
        *skill.wishes(hosts, shared=shared_skill),
    ]


def everywhere() -> list[Wish]:
    """All that any install could have written."""
    return [
        *(servers.wish(host, place) for host in HOSTS for place in servers.own_places(host)),
        *wishes(HOSTS, shims=True, hooks=True),
    ]
