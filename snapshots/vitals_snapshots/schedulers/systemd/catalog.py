"""Group a capture's units into jobs, reading from disk the packaged files that a capture leaves out."""

import contextlib
import os
from functools import cached_property
from typing import NamedTuple

from vitals_snapshots.model import Source
from vitals_snapshots.schedulers.systemd import folders, names, unitfile
from vitals_snapshots.schedulers.systemd.names import LINK_FOLDERS, is_template, stem_of, template_of, type_of
from vitals_snapshots.schedulers.systemd.reading import FAILED
from vitals_snapshots.schedulers.systemd.units import Units
from vitals_snapshots.schedulers.tree import read_tree

STARTERS = ("timer", "path", "socket")
_JOB_TYPES = (*STARTERS, "service")
_PACKAGE_FOLDERS = ("/lib/", "/usr/lib/", "/usr/share/")


class Job(NamedTuple):
    """A timer, path or socket with the unit that it starts, or a service as both."""

    name: str
    service: str

    @property
    def units(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self))


class Catalog(Units):
    """Unlike `Units`, it knows the settings of vendors' units too."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.is_system = source.name == folders.SYSTEM
        self.unreadable = {os.path.basename(path): path for path in source.unreadable}
        self._contents: dict[str, dict[str, bytes | None]] = {}

    @cached_property
    def vendor(self) -> dict[str, str]:
        """The path of each name in the vendors' folders."""
        found: dict[str, str] = {}
        for folder in folders.vendor_folders(self.source.name):
            with contextlib.suppress(OSError):
                found = {name: f"{folder}/{name}" for name in os.listdir(folder)} | found
        return found

    @cached_property
    def _vendor_wanted(self) -> set[str]:
        wanted: set[str] = set()
        for folder in folders.vendor_folders(self.source.name):
            for name in (name for name in self.vendor if name.endswith(LINK_FOLDERS)):
                with contextlib.suppress(OSError):
                    wanted.update(os.listdir(f"{folder}/{name}"))
        return wanted

    def path(self, unit: str) -> str | None:
        if own := self.fragment(unit):
            return own
        spellings = (unit, template_of(unit))
        unreadable = (self.unreadable[name] for name in spellings if name in self.unreadable)
        return next(unreadable, None) or self.vendor.get(unit) or self.vendor.get(spellings[1])

    def contents(self, unit: str) -> dict[str, bytes | None]:
        """The unit file and then its drop-ins, with None for one that cannot be read."""
        if unit not in self._contents:
            path = self.path(unit)
            drop_ins = {os.path.basename(path): path for path in self.drop_ins(unit)}
            for owner in names.drop_in_owners(unit):
                if folder := self.vendor.get(f"{owner}.d"):
                    found = read_tree([folder], 1, lambda path: path.endswith(".conf"))[0]
                    drop_ins = {os.path.basename(path): path for path in found} | drop_ins
            paths = [*([path] if path else []), *(drop_ins[name] for name in sorted(drop_ins))]
            self._contents[unit] = {path: self._read(path) for path in paths}
        return self._contents[unit]

    def _read(self, path: str) -> bytes | None:
        file = self.source.files.get(path)
        if file is not None and (file.link is None or self.linked(path)):
            return self._content(path)
        if (real := os.path.realpath(path)) == os.devnull:
            return b""
        file = read_tree([real], 0)[0].get(real)
        return None if file is None or file.link else file.data

    def settings(self, unit: str) -> unitfile.UnitFile:
        if unit not in self._settings:
            self._settings[unit] = unitfile.parse(*filter(None, self.contents(unit).values()))
        return self._settings[unit]

    def is_masked(self, unit: str) -> bool:
        return (path := self.path(unit)) is not None and self.contents(unit)[path] == b""

    def is_legible(self, unit: str) -> bool:
        """Whether `settings` is all that the manager sees."""
        hidden = any(f"{owner}.d" in self.unreadable for owner in names.drop_in_owners(unit))
        hidden |= any(f"/{unit}.d/" in path for path in self.source.unreadable)
        unread = (path for path, data in self.contents(unit).items() if data is None)
        path = self.path(unit)
        return bool(path) and not hidden and not any(p == path or os.path.exists(p) for p in unread)

    def is_wanted(self, unit: str) -> bool:
        """Whether it is enabled, in systemctl's sense."""
        return bool(self.files(unit, "enablement")) or (not self.is_own(unit) and unit in self._vendor_wanted)

    def is_stock(self, unit: str) -> bool:
        if self.is_session(unit) or unit.startswith(("snap.", "snapd.")):
            return True
        if self.is_own(unit) or unit in self.unreadable:
            links = [file.link or "" for file in self.files(unit, "definition").values()]
            is_packaged = any(link.startswith(_PACKAGE_FOLDERS) for link in links)
            return is_packaged and self.source.name != folders.USER
        if self.files(unit, "drop-in") and self._is_redefined(unit):
            return False
        links = [file.link or "" for file in self.files(unit, "enablement").values()]
        if self.source.name == folders.USER:
            return not links and not self.files(unit, "mask")
        # Packages enable their own units here, and leave the links behind when they are removed.
        return bool(self.path(unit)) or all(link.startswith(_PACKAGE_FOLDERS) for link in links)

    def _is_redefined(self, unit: str) -> bool:
        own = unitfile.parse(*map(self._content, self.drop_ins(unit)))
        return any(setting.key in ("ExecStart", *unitfile.TIMER_TRIGGERS) for setting in own.settings)

    def job(self, unit: str) -> Job:
        if type_of(unit) not in STARTERS:
            return Job(unit, unit)
        if type_of(unit) == "socket" and self.settings(unit).flag("Socket", "Accept"):
            return Job(unit, f"{stem_of(unit).partition('@')[0]}@.service")
        service = self.triggered_by(unit)
        path = self.fragment(service)
        if path and self.entries[path].role == "alias" and os.path.basename(path) == service:
            service = self.entries[path].unit
        return Job(unit, service)

    def jobs(self, *, stock: bool) -> list[Job]:
        """Without `stock`, a packaged unit is a job only if it has failed or has lost its file."""
        known = {entry.unit for entry in self.entries.values() if entry.role not in ("alias", "drop-in")}
        known |= {*self.live, *self.unreadable}
        # A drop-in that outlives its unit runs nothing.
        known |= {e.unit for e in self.entries.values() if e.role == "drop-in" and self.path(e.unit)}
        if stock and self.source.name != folders.GLOBAL:
            known |= {name for name, path in self.vendor.items() if _is_packaged(name, path)}
        known = {unit for unit in known if type_of(unit) in _JOB_TYPES and names.is_unit(unit)}
        chosen = known if stock else {u for u in known if not self.is_stock(u) or self._is_troubled(u)}
        chosen |= known & {f"{stem_of(unit)}.timer" for unit in chosen if type_of(unit) == "service"}
        chosen -= {template_of(unit) for unit in chosen if "@" in unit and not is_template(unit)}
        starters = [self.job(unit) for unit in chosen if type_of(unit) in STARTERS]
        started = {job.service for job in starters}
        started_templates = set(map(template_of, started))
        accepting = {job.service for job in starters if type_of(job.name) == "socket"}
        alone = (
            unit
            for unit in chosen - started - started_templates
            if type_of(unit) == "service" and template_of(unit) not in accepting
        )
        return sorted([*starters, *map(self.job, alone)])

    def _is_troubled(self, unit: str) -> bool:
        state = self.live.get(unit)
        return state == FAILED or bool(state and not names.looks_like_session(unit) and not self.path(unit))


def _is_packaged(name: str, path: str) -> bool:
    """Leaves out aliases, and the units that the global source lists."""
    if path.startswith((*folders.own_folders(folders.GLOBAL), "/etc/xdg/")):
        return False
    return not os.path.islink(path) or os.path.basename(os.readlink(path)) == name
