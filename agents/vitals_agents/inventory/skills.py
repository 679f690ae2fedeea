"""The skills that the hosts read. One that is reached through several paths counts once."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence

from vitals_agents.hosts import HOSTS, Host, by_name
from vitals_agents.inventory.documents import Documents
from vitals_agents.inventory.model import Level, Skill
from vitals_agents.inventory.switches import Switches
from vitals_core.files import as_bytes, read_text

MAX_SKILL_MIB = 1


def skills(installed: Sequence[Host], project: str, documents: Documents, switches: Switches) -> list[Skill]:
    """A skill that no installed host reads is listed with no hosts."""
    folders: dict[str, list[tuple[str, str]]] = {}
    found: dict[str, tuple[Level, str, list[str]]] = {}
    off = {host.name: switches.skills_off(host) for host in installed}
    places = [(host, place) for host in HOSTS for place in host.skills]
    for host, place in sorted(places, key=lambda pair: pair[1].in_project):
        folder = str(host.locate(place.path, project))
        if folder not in folders:
            folders[folder] = list(_in_folder(folder, documents))
        for path, real in folders[folder]:
            _, _, readers = found.setdefault(real, ("project" if place.in_project else "user", path, []))
            if host.name in off and real not in off[host.name] and host.name not in readers:
                readers.append(host.name)
    return [_skill(level, path, readers, documents) for level, path, readers in found.values()]


def _in_folder(folder: str, documents: Documents) -> Iterator[tuple[str, str]]:
    for name in documents.names_in(folder):
        entry = os.path.join(folder, name)
        if os.path.islink(entry) and not os.path.exists(entry):
            documents.size(entry)
        elif documents.exists(path := os.path.join(entry, "SKILL.md")):
            yield path, os.path.realpath(path)


def _skill(level: Level, path: str, hosts: Sequence[str], documents: Documents) -> Skill:
    skill = Skill(os.path.basename(os.path.dirname(path)), level, path, hosts, size=documents.size(path))
    try:
        source = read_text(path, MAX_SKILL_MIB, "surrogateescape")
    except (OSError, ValueError) as error:
        documents.fault(path, error)
        return skill
    fields = front_matter(source)
    strict = [host.title for host in map(by_name, hosts) if host.needs_skill_description]
    undescribed = strict and not fields.get("description")
    return skill._replace(
        name=fields.get("name") or skill.name,
        description=fields.get("description", ""),
        version=fields.get("version", ""),
        digest=hashlib.sha256(as_bytes(source)).hexdigest(),
        flaw=f"it has no front matter with a description, which {strict[0]} needs" if undescribed else "",
    )


def front_matter(source: str) -> dict[str, str]:
    """The top-level values of the YAML between the `---` lines, each as one line, and `metadata.version`."""
    block = re.match(r"(?ms)\s*+---[ \t]*+\n(.*?)^---[ \t]*+$", source)
    pairs = re.findall(
        r"""(?m)^["']?([\w-]++)["']?[ \t]*+:(.*+(?:\n(?:[ \t].*+)?$)*+)""", block[1] if block else ""
    )
    fields = {key.lower(): value for key, value in pairs}
    if nested := re.search(r"(?m)(?:^|[{,])[ \t]*+version:([^,}\n]*)", fields.get("metadata", "")):
        fields.setdefault("version", nested[1])
    return {key: " ".join(_scalar(value.strip()).split()) for key, value in fields.items()}


def _scalar(value: str) -> str:
    if value.startswith(("|", ">")):
        return value.partition("\n")[2]
    if quoted := re.match(r'(?s)"((?:[^"\\]|\\.)*+)"', value):
        return re.sub(r"\\([\"\\nt])", lambda escape: " " if escape[1] in "nt" else escape[1], quoted[1])
    if quoted := re.match(r"'((?:[^']|'')*+)'", value):
        return quoted[1].replace("''", "'")
    return re.sub(r"(?:^|\s)#.*", "", value)
