"""Find imports that nothing in a project accounts for. The project's files are read and never run."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vitals_agents.health.imports.go import Go
from vitals_agents.health.imports.javascript import JavaScript
from vitals_agents.health.imports.project import CannotTell, Project, read_source
from vitals_agents.health.imports.python import Python

# Other people's code, and samples that tests read, which are often broken on purpose.
_LEFT_OUT = re.compile(
    r"(?:^|/)(?:node_modules|site-packages|_?vendor|third_party|testdata|__fixtures__"
    r"|(?:tests?|__tests__)/(?:.*/)?(?:fixtures|roots|data))/"
)


class Invented(NamedTuple):
    path: str
    line: int
    name: str
    language: str


class Checked(NamedTuple):
    invented: Sequence[Invented]
    checked: int  # files
    skipped: Sequence[str]  # paths of source files that could not be judged


def invented(root: Path, files: Sequence[str]) -> Checked:
    """Check `files`, relative to `root`. Deleted files, vendored ones and other languages are left out."""
    project = Project(root)
    checkers: tuple[Python, JavaScript, Go] = (Python(project), JavaScript(project), Go(project))
    by_suffix = {suffix: (checker, name) for checker in checkers for suffix, name in checker.SUFFIXES.items()}
    found: list[Invented] = []
    skipped: list[str] = []
    checked = 0
    for file in dict.fromkeys(files):
        path = project.root / file
        if path.suffix not in by_suffix or _LEFT_OUT.search(file):
            continue
        checker, language = by_suffix[path.suffix]
        try:
            unknown = list(checker.unknown(path, read_source(path)))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, CannotTell):
            skipped.append(file)
            continue
        checked += 1
        first_lines = {name: line for line, name in sorted(unknown, reverse=True)}
        found += sorted(Invented(file, line, name, language) for name, line in first_lines.items())
    return Checked(found, checked, skipped)
