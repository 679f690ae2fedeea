"""Check the store, list it, and give up old snapshots."""

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vitals_core.files import TEMPORARY_PREFIX
from vitals_snapshots.store import Busy, Damaged, blobs, journal, manifests
from vitals_snapshots.store.lock import StateLock


class Listed(NamedTuple):
    """`time` is when the machine was last recorded in this state, and `why` is the occasion."""

    id: str
    time: float
    why: str


class Verdict(NamedTuple):
    """`notes` are marks of a crash that cost nothing; `problems` are losses."""

    snapshots: int
    blobs: int
    lines: int
    problems: list[str]
    notes: list[str]


class Pruned(NamedTuple):
    snapshots: int
    blobs: int
    bytes: int


def listed() -> list[Listed]:
    """The snapshots that can be restored, newest first."""
    stored = set(manifests.stored())
    found: dict[str, Listed] = {}
    for line in journal.backwards():
        for key in ("after", "before", "snapshot"):
            if (snapshot := line.get(key)) in stored and snapshot not in found:
                why = line.get("why", "") if key == "snapshot" else f"{key} change {line['seq']}"
                found[snapshot] = Listed(snapshot, line["time"], why)
    return list(found.values())


def verify() -> Verdict:
    """Files that a prune is deleting look like losses, so a loss is confirmed under the lock."""
    verdict = _inspect()
    if verdict.problems:
        # Where the lock cannot be had, as in a read-only home, the first answer stands.
        with contextlib.suppress(OSError, Busy), StateLock().held():
            return _inspect()
    return verdict


def _inspect() -> Verdict:
    promised, count, problems, notes = _read_journal()
    stored = manifests.stored()
    problems += [f"snapshot {name} is in the journal but missing" for name in sorted(promised - set(stored))]
    users: dict[str, list[str]] = {}
    for snapshot in stored:
        try:
            for name in manifests.blobs_of(manifests.get(snapshot)):
                users.setdefault(name, []).append(snapshot)
        except Damaged as error:
            problems.append(str(error))
    for name, snapshots in sorted(users.items()):
        try:
            blobs.get(name)
        except Damaged as error:
            others = f" and {len(snapshots) - 3} more" if len(snapshots) > 3 else ""
            problems.append(f"{error} (needed by {', '.join(snapshots[:3])}{others})")
    return Verdict(len(stored), len(users), count, problems, notes)


def _read_journal() -> tuple[set[str], int, list[str], list[str]]:
    """The snapshots that the journal promises, its length, and what is wrong with it."""
    promised: set[str] = set()
    problems, notes, count = [], [], 0
    with contextlib.suppress(FileNotFoundError), journal.path().open("rb") as file:
        for number, raw in enumerate(file, 1):
            if (line := journal.parse(raw)) is None:
                if _is_torn(raw):
                    notes.append(f"journal line {number} is torn, as a crash leaves it; it is skipped")
                elif raw.strip():
                    problems.append(f"journal line {number} is damaged; it is skipped")
                continue
            tip = journal.tip_of(line)
            if tip.line != count + 1:
                problems.append(f"the journal lost or repeated lines before line {number}")
            count = tip.line
            promised -= set(line.get("dropped", ()))
            promised.update(journal.snapshots_of(line), [tip.head] if tip.head else [])
    if not count and manifests.stored():
        notes.append("the journal is empty, but the snapshots can still be restored by id")
    return promised, count, problems, notes


def _is_torn(raw: bytes) -> bool:
    """Whether this is the beginning of a line of ours, as an interrupted append leaves."""
    opening, text = b'{"version": ', raw.rstrip(b"\n\0")
    if not text or not (text.startswith(opening) or opening.startswith(text)):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return True
    return False


def prune(older_than: float, now: float, *, dry_run: bool = False) -> Pruned:
    """Drop the snapshots last seen before `older_than`, except the first and the latest."""
    with StateLock().held():
        tip = journal.tip()
        kept = _worth_keeping(tip, older_than)
        stored = manifests.stored()
        # With no journal there is no telling which snapshots are old.
        dropped = [snapshot for snapshot in stored if snapshot not in kept] if tip.line else []
        needed = _blobs_needed_by(set(stored) - set(dropped))
        spare_manifests = [manifests.folder() / f"{snapshot}.json" for snapshot in dropped]
        spare_blobs = [] if needed is None else [p for p in blobs.folder().glob("*") if p.name not in needed]
        spare: list[Path] = [*spare_manifests, *manifests.folder().glob(f"{TEMPORARY_PREFIX}*"), *spare_blobs]
        size = sum(path.stat().st_size for path in spare)
        if not dry_run:
            if dropped:
                journal.append("prune", {"time": now, "dropped": dropped}, tip)
            for path in spare:
                path.unlink()
    return Pruned(len(dropped), len(spare_blobs), size)


def _worth_keeping(tip: journal.Tip, older_than: float) -> set[str | None]:
    running = {intent.seq for intent in tip.open}
    kept: set[str | None] = {tip.head}
    first = latest = None
    unnamed = set(manifests.stored())
    for line in journal.backwards():
        unnamed.difference_update(journal.snapshots_of(line), [line["tip"]["head"]])
        if named := journal.snapshots_of(line):
            first, latest = named[0], latest or named[-1]
            if line["time"] >= older_than or line.get("seq") in running:
                kept.update(named, [line["tip"]["head"]])
    # Where the journal has lost a snapshot's line, only the file can tell its age.
    kept.update(
        name for name in unnamed if (manifests.folder() / f"{name}.json").stat().st_mtime >= older_than
    )
    return kept | {first, latest}


def _blobs_needed_by(snapshots: Iterable[str]) -> set[str] | None:
    """None if a manifest is damaged: any blob might then be the last copy of one of its files."""
    try:
        return {name for snapshot in snapshots for name in manifests.blobs_of(manifests.get(snapshot))}
    except Damaged:
        return None
