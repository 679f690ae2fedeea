"""Notice that a scheduler's files may have changed.

The kernel reports on the folders that exist. A `stat` at each tick covers the rest: folders that are
yet to be made, files linked from elsewhere, and the spool, whose owner may not read or watch it.
"""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping

import watchfiles

from vitals_snapshots.schedulers import cron
from vitals_snapshots.schedulers.launchd import state as launchd
from vitals_snapshots.schedulers.systemd import folders

Suspect = Callable[[str], None]
Mark = tuple[int, ...] | None

_CLUES = {
    **dict.fromkeys(("/var/spool/cron/crontabs", "/var/spool/cron/tabs", "/var/spool/cron"), "cron"),
    "/usr/lib/cron/tabs": "cron",
    "/etc/crontab": cron.SYSTEM,
    # systemd keeps a link here for each unit that is up, so starts and stops show even with no bus.
    "/run/systemd/units": folders.SYSTEM,
    # Where `launchctl enable` and `disable` write.
    "/var/db/com.apple.xpc.launchd": launchd.USER,
}
_UNWATCHED_SECONDS = 1
# Each watch wakes this often, which is most of the idle cost, and reports a change within two steps.
_STEP_MS = 500


def roots() -> dict[str, str]:
    """The source of each scheduler folder, whether or not it exists."""
    systemd = (folders.USER, folders.SYSTEM, folders.GLOBAL)
    return {
        "/etc/cron.d": cron.SYSTEM,
        **{folder: name for name in systemd for folder in folders.own_folders(name)},
        **{folder: name for name in (launchd.USER, launchd.SYSTEM) for folder in launchd.folders(name)},
    }


def mark(path: str) -> Mark:
    try:
        facts = os.stat(path)
    except OSError:
        return None
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


class Watcher:
    def __init__(self, suspect: Suspect) -> None:
        self._suspect = suspect
        self._roots = roots()
        self._fixed = {**_CLUES, f"{folders.runtime_folder()}/units": folders.USER, **self._roots}
        self._polled = self._fixed
        self._marks: dict[str, Mark] = {}
        self._watches: dict[str, tuple[int, asyncio.Event]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def follow(self, files: Mapping[str, str]) -> None:
        """Also poll those of the recorded files that no watched folder holds."""
        inside = tuple(f"{root}/" for root in self._roots)
        self._polled = self._fixed | {path: files[path] for path in files if not path.startswith(inside)}

    def tick(self) -> None:
        marks = {path: mark(path) for path in self._polled}
        for path, now in marks.items():
            if now != self._marks.get(path):
                self._suspect(self._polled[path])
        if any(marks[root] != self._marks.get(root) for root in self._roots):
            self._rewatch({root: found[0] for root in self._roots if (found := marks[root])})
        self._marks = marks

    def close(self) -> None:
        self._rewatch({})

    def _rewatch(self, inodes: Mapping[str, int]) -> None:
        """A folder that was replaced needs a new watch, even if it got the old one's inode."""
        for root, (inode, stop) in list(self._watches.items()):
            if inodes.get(root) != inode or stop.is_set():
                stop.set()
                del self._watches[root]
        for root in inodes.keys() - self._watches.keys():
            self._watches[root] = inodes[root], asyncio.Event()
            task = asyncio.create_task(self._watch(root, self._watches[root][1]))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _watch(self, root: str, stop: asyncio.Event) -> None:
        source, real = self._roots[root], os.path.realpath(root)
        try:
            async for events in watchfiles.awatch(
                real, watch_filter=None, stop_event=stop, debounce=1, step=_STEP_MS, rust_timeout=0
            ):
                self._suspect(source)
                if (watchfiles.Change.deleted, real) in events:
                    stop.set()
                    self._marks.pop(root, None)
        except (OSError, RuntimeError):
            # A folder that we may not read, a name that is not UTF-8, or no inotify watches left.
            seen = None
            while not stop.is_set():
                if (now := _marks_below([real], 2)) != seen:
                    seen = now
                    self._suspect(source)
                await asyncio.sleep(_UNWATCHED_SECONDS)


def _marks_below(paths: Iterable[str], depth: int) -> dict[str, Mark]:
    marks = {}
    for path in paths:
        marks[path] = mark(path)
        try:
            names = os.listdir(path) if depth else []
        except OSError:
            continue
        marks |= _marks_below((f"{path}/{name}" for name in names), depth - 1)
    return marks
