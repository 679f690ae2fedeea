"""Go imports, against the standard library, go.mod, go.work and vendor."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import ClassVar, NamedTuple

from vitals_agents.health.imports.names import GO_MEMBERS, GO_STANDARD, words
from vitals_agents.health.imports.project import CannotTell, Project, line_at, text_of

_TOKEN = re.compile(
    r'//[^\n]*|/\*.*?(?:\*/|\Z)|["`](?P<path>[^"`\n]*)["`]|\b(?P<declaration>func|type|var|const)\b', re.S
)
_DIRECTIVE = re.compile(r"^[ \t]*(module|require|replace|use)\b[ \t]*(?:\(([^)]*)\)|(.*))", re.M)
_SET_ASIDE = re.compile(r"^//\s*(?:go:build|\+build) ignore\b", re.M)
_GENERATED = words("gen generated pb proto mocks")


class Modules(NamedTuple):
    local: dict[str, Path]
    required: set[str]


class Go:
    SUFFIXES: ClassVar[Mapping[str, str]] = {".go": "Go"}

    def __init__(self, project: Project) -> None:
        self._project = project
        self._modules = cache(self._read_modules)

    def unknown(self, path: Path, text: str) -> Iterator[tuple[int, str]]:
        # `go mod tidy` leaves the needs of such files out of go.mod.
        inside = path.relative_to(self._project.root).parts
        if _SET_ASIDE.search(text) or any(part.startswith("_") for part in inside):
            return
        for token in _TOKEN.finditer(text):
            if token["declaration"]:  # every import comes before the first declaration
                return
            if token["path"] and not self._exists(token["path"], path.parent):
                yield line_at(text, token.start()), token["path"]

    def _exists(self, name: str, folder: Path) -> bool:
        parts = name.split("/")
        if parts[0] in GO_STANDARD and (len(parts) == 1 or parts[1] in GO_MEMBERS.get(parts[0], parts)):
            return True
        if parts[0] in (".", ".."):
            return bool(self._project.names(folder / name))
        home = next((up for up in (folder, *folder.parents) if "go.mod" in self._project.names(up)), None)
        if home is None:
            raise CannotTell(folder)
        modules = self._modules(home)
        if self._project.names(home / "vendor" / name):
            return True
        for length in range(len(parts), 0, -1):
            module, rest = "/".join(parts[:length]), parts[length:]
            if module in modules.required:
                return True
            if module in modules.local:
                generated = bool(_GENERATED.intersection(rest))
                return generated or bool(self._project.names(modules.local[module].joinpath(*rest)))
        return False

    def _read_modules(self, home: Path) -> Modules:
        modules = Modules({}, set())
        work = next((up for up in (home, *home.parents) if "go.work" in self._project.names(up)), None)
        used = [work / path for verb, path in _directives(work / "go.work") if verb == "use"] if work else []
        for member in (home, *used):
            for verb, name in _directives(member / "go.mod"):
                if verb == "module":
                    modules.local[name] = member
                else:
                    modules.required.add(name)
        if not modules.local:
            raise CannotTell(home)
        return modules


def _directives(path: Path) -> Iterator[tuple[str, str]]:
    for verb, block, single in _DIRECTIVE.findall(re.sub(r"//.*", "", text_of(path))):
        for line in (block or single).splitlines():
            if line.strip():
                yield verb, line.split()[0].strip('"`')
