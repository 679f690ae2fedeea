"""The priming skill: one text, in the two folders that between them reach every host."""

from collections.abc import Sequence
from pathlib import Path

from vitals_agents.hosts import Host
from vitals_core.paths import home
from vitals_installer import kinds
from vitals_installer.editors import own_file
from vitals_installer.plan import Wish

_SHARED = "{home}/.agents/skills"


def content() -> str:
    return f"{Path(__file__).with_name('SKILL.md').read_text('utf-8')}\n<!-- {own_file.MARK} -->\n"


def path_for(host: Host) -> Path:
    places = [place.path for place in host.skills]
    return host.locate(_SHARED if _SHARED in places else places[0]) / kinds.NAME / "SKILL.md"


def wishes(hosts: Sequence[Host], *, shared: bool = False) -> list[Wish]:
    """With `shared`, the folder that is no host's own gets its copy even if none of these reads it."""
    readers: dict[Path, list[str]] = (
        {home() / ".agents/skills" / kinds.NAME / "SKILL.md": []} if shared else {}
    )
    for host in hosts:
        readers.setdefault(path_for(host), []).append(host.title)
    return [
        Wish(path, "own-file", "the skill", _add, hosts=tuple(titles)) for path, titles in readers.items()
    ]


def _add(text: str | None) -> str:
    if text and own_file.MARK not in text:
        raise kinds.TakenError("the skill named vitals is your own")
    return content()
