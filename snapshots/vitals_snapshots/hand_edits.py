"""Credit a reload with the hand edits that it takes in, so that undoing it brings the old files back."""

import itertools
import os
from collections.abc import Sequence

from vitals_snapshots import compare, history
from vitals_snapshots.model import Source
from vitals_snapshots.schedulers import scheduler_of
from vitals_snapshots.store import Damaged, journal, manifests
from vitals_snapshots.store.journal import Entry

# An older edit is more likely somebody else's finished work. It stays an observed change of its own.
RECENT_SECONDS = 30 * 60
_MOST_ENTRIES = 100


def before_edits(current: Source, names: Sequence[str], now: float) -> Source:
    """`current`, with the files that were lately edited by hand as they were last recorded."""
    since = now - RECENT_SECONDS
    lately = itertools.takewhile(lambda entry: entry.time >= since, journal.entries())
    recent = [entry for entry in itertools.islice(lately, _MOST_ENTRIES) if current.name in entry.sources]
    while recent and recent[-1].kind != "observed":
        recent.pop()
    files, accounted_for = dict(current.files), set[str]()
    for entry in recent:
        paths = _paths_changed(entry, current.name) - accounted_for
        if entry.kind != "observed":
            accounted_for |= paths
            continue
        try:
            old = manifests.load(entry.before, current.name)
        except Damaged:
            continue
        subjects = {**scheduler_of(old.name).subjects(old), **scheduler_of(old.name).subjects(current)}
        for path in paths:
            is_asked_for = not names or compare.is_named(subjects.get(path, ""), names)
            if is_asked_for and _changed_since(path, since):
                files.pop(path, None)
                if path in old.files:
                    files[path] = old.files[path]
    return current._replace(files=files)


def _paths_changed(entry: Entry, source: str) -> set[str]:
    """Regular files only: links and transient units are made by commands, not by hand."""
    old, new = (
        history.records_or_none(snapshot).get(source, {}).get("files", {})
        for snapshot in (entry.before, entry.after)
    )
    return {
        path
        for path in ({*old, *new} if entry.after else ())
        if old.get(path) != new.get(path)
        and "blob" in {**old.get(path, {}), **new.get(path, {})}
        and "/transient/" not in path
    }


def _changed_since(path: str, since: float) -> bool:
    """A deleted file leaves its time on the nearest folder that remains."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return os.lstat(path).st_ctime >= since
