"""Work out what would change, without changing anything.

To edit a new kind of file, write an editor, name its `remove` in REMOVERS and make a Wish.
"""

import difflib
import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from vitals_core.errors import VitalsError, cause
from vitals_core.files import as_bytes, as_text
from vitals_core.paths import tilde
from vitals_core.redact import printable, redact
from vitals_installer.editors import own_file, shell_file
from vitals_installer.record import Record

# Each takes out what is ours, and returns None if the file should go. The record stores these names.
REMOVERS: dict[str, Callable[[str], str | None]] = {
    "shell-file": shell_file.remove,
    "own-file": own_file.remove,
}


class Wish(NamedTuple):
    """What one file should hold. `add` gets None for a missing file, and refuses with VitalsError."""

    path: Path
    kind: str
    purpose: str
    add: Callable[[str | None], str]
    by_hand: str = ""  # What to tell the user if we cannot edit the file.


class Edit(NamedTuple):
    """`before` and `after` are None where there is no file."""

    path: Path
    before: bytes | None
    after: bytes | None
    purpose: str
    kind: str

    @property
    def target(self) -> Path:
        return real(self.path)

    @property
    def verb(self) -> str:
        return "create" if self.before is None else "remove" if self.after is None else "edit"

    def diff(self) -> list[str]:
        """A unified diff that is safe to print."""
        sides = (self.before, self.after)
        old, new = ("/dev/null" if side is None else tilde(self.path) for side in sides)
        before, after = (_shown_lines(side or b"") for side in sides)
        return [printable(line) for line in difflib.unified_diff(before, after, old, new, n=2, lineterm="")]


class Plan(NamedTuple):
    edits: list[Edit]
    notes: list[str]


def real(path: Path) -> Path:
    """Where a write has to land for a symlinked dotfile to stay a symlink."""
    return Path(os.path.realpath(path))


def read(path: Path) -> bytes | None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise VitalsError("it is not a regular file")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def without_ours(kind: str, data: bytes) -> bytes | None:
    text = REMOVERS[kind](as_text(data))
    return None if text is None else as_bytes(text)


def plan_additions(wishes: Iterable[Wish]) -> Plan:
    plan = Plan([], [])
    by_target: dict[Path, Wish] = {}
    for wish in wishes:
        by_target.setdefault(real(wish.path), wish)
    for wish in by_target.values():
        try:
            before = read(wish.path)
            after = as_bytes(wish.add(None if before is None else as_text(before)))
            if after == before:
                continue
            obstacle = _obstacle(wish.path)
            if not obstacle:
                plan.edits.append(Edit(wish.path, before, after, wish.purpose, wish.kind))
            elif before is None or without_ours(wish.kind, before) in (before, None):
                raise VitalsError(obstacle)  # Unless the user has already added our part by hand.
        except (OSError, VitalsError) as error:
            plan.notes.append(_left_alone(wish.path, error, wish.by_hand))
    return plan


def plan_removals(wishes: Iterable[Wish], record: Record) -> Plan:
    """Look in the recorded files, and wherever `wishes` would write in case the record is lost."""
    plan = Plan([], [])
    places = {Path(path): (Path(path), entry.kind) for path, entry in record.files.items()}
    places |= {real(wish.path): (wish.path, wish.kind) for wish in wishes}
    for target, (path, kind) in reversed(places.items()):
        try:
            if not path.is_file() or (before := read(path)) is None:
                continue
            if kind not in REMOVERS:
                raise VitalsError("a newer vitals edited it")
            after = record.original(target, before, otherwise=without_ours(kind, before))
            if after is None and path.is_symlink():
                after = b""  # The user has since moved our file into their dotfiles.
            if after == before:
                continue
            if obstacle := _obstacle(path):
                raise VitalsError(obstacle)
            purpose = "vitals made it" if after is None else "take out what vitals added"
            plan.edits.append(Edit(path, before, after, purpose, kind))
        except (OSError, VitalsError) as error:
            plan.notes.append(_left_alone(path, error, "Remove what vitals added yourself."))
    return plan


def _obstacle(path: Path) -> str:
    """Why the file must not be replaced. Renaming over a read-only file would work, and be rude."""
    target = real(path)
    if target.exists():
        facts = target.stat()
        if not facts.st_mode & stat.S_IWUSR or not os.access(target, os.W_OK):
            return "it is read-only"
        if facts.st_nlink > 1:
            return "replacing it would break a hard link"
    elif path.is_symlink():
        return "it is a link to a missing file"
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir():
        return f"{tilde(folder)} is not a folder"
    if not folder.stat().st_mode & stat.S_IWUSR or not os.access(folder, os.W_OK):
        return f"{tilde(folder)} is read-only"
    return ""


def _left_alone(path: Path, error: Exception, advice: str) -> str:
    return f"{printable(tilde(path))} is left alone: {cause(error)}. {advice}".rstrip()


def _shown_lines(data: bytes) -> list[str]:
    text = redact(as_text(data)).replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []
