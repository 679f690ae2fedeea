"""Say what happened to each unit between two captures."""

from vitals_snapshots.model import JobChange, Source
from vitals_snapshots.schedulers.systemd.names import looks_like_session, type_of
from vitals_snapshots.schedulers.systemd.reading import FAILED
from vitals_snapshots.schedulers.systemd.units import TRIGGER_TYPES, Role, Units
from vitals_snapshots.schedulers.tree import differing_paths

# What to call it when files of a role appear, change and go.
_WORDS: dict[Role, tuple[str, str, str]] = {
    "definition": ("added", "edited", "removed"),
    "drop-in": ("drop-in added", "drop-in edited", "drop-in removed"),
    "alias": ("alias added", "alias changed", "alias removed"),
    "mask": ("masked", "mask changed", "unmasked"),
    "enablement": ("enabled", "enablement changed", "disabled"),
}
_LOSSES = frozenset(("removed", "disabled", "masked"))
_REPEATING = ("OnCalendar", "OnUnitActiveSec", "OnUnitInactiveSec")


def changes(before: Source, after: Source) -> list[JobChange]:
    if "not captured" in (before.state, after.state):
        return []
    old, new = Units(before), Units(after)
    roles: dict[str, set[Role]] = {}
    for path in differing_paths(before, after):
        for entry in filter(None, (old.entries.get(path), new.entries.get(path))):
            roles.setdefault(entry.unit, set()).add(entry.role)
    moved = set()
    if before.live is not None and after.live is not None:
        moved = {unit for unit in {*old.live, *new.live} if old.live.get(unit) != new.live.get(unit)}
    found = []
    for unit in sorted({*roles, *moved}):
        words = [_file_word(old, new, unit, role) for role in _WORDS if role in roles.get(unit, ())]
        incidental = _files_are_incidental(old, new, unit) if words else _state_is_incidental(old, new, unit)
        if unit in moved:
            words.append(_state_word(old, new, unit))
        removes_job = not incidental and not _LOSSES.isdisjoint(words)
        # A one-off transient timer may have fired, but if the command named it, it was cancelled.
        removes_job |= "removed" in words and type_of(unit) == "timer"
        found.append(JobChange(after.name, unit, ", ".join(words), removes_job, incidental))
    return found


def _file_word(old: Units, new: Units, unit: str, role: Role) -> str:
    appeared, changed, went = _WORDS[role]
    had, has = old.files(unit, role), new.files(unit, role)
    if not had or not has:
        return appeared if has else went
    if role == "definition" and _lost_linked_file(old, new, unit):
        return went
    if role in ("drop-in", "enablement") and has.items() >= had.items():
        return appeared
    if role == "drop-in" and has.items() <= had.items():
        return went
    return changed


def _lost_linked_file(old: Units, new: Units, unit: str) -> bool:
    had, has = old.files(unit, "definition"), new.files(unit, "definition")
    return has.items() < had.items() and all(file.link is not None for file in has.values())


def _state_word(old: Units, new: Units, unit: str) -> str:
    if new.live.get(unit) == FAILED:
        return "failed"
    if new.is_up(unit):
        return f"now {new.live[unit]}" if old.is_up(unit) else "started"
    return "stopped" if old.is_up(unit) else "failure cleared"


def _files_are_incidental(old: Units, new: Units, unit: str) -> bool:
    """The manager writes and deletes the files of transient units as they come and go."""
    entries = (entry for units in (old, new) for entry in units.entries.values() if entry.unit == unit)
    if not all(entry.transient for entry in entries):
        return False
    if type_of(unit) == "service":
        # A service from `systemd-run` is news when it starts. Its end is only its work being done.
        is_new = new.is_own(unit) and not old.is_own(unit)
        return not is_new or looks_like_session(unit) or new.has_trigger(unit, *TRIGGER_TYPES, "socket")
    if type_of(unit) not in (*TRIGGER_TYPES, "socket"):
        return True
    fires_once = type_of(unit) == "timer" and not any(
        old.settings(unit).values("Timer", key) for key in _REPEATING
    )
    return fires_once and not new.is_own(unit)


def _state_is_incidental(old: Units, new: Units, unit: str) -> bool:
    if old.is_up(unit) == new.is_up(unit):
        return True
    kind = type_of(unit)
    if kind == "timer":
        return not any(units.is_own(unit) or units.files(unit, "enablement") for units in (old, new))
    if kind not in ("service", "socket", "path", "target") or not (old.is_own(unit) or new.is_own(unit)):
        return True
    return any(
        units.is_job(unit) or units.is_session(unit) or units.is_transient(unit) or _on_demand(units, unit)
        for units in (old, new)
    )


def _on_demand(units: Units, unit: str) -> bool:
    """Whether a connection, a bus call or the desktop starts and stops it."""
    settings = units.settings(unit)
    return (
        units.has_trigger(unit, "socket")
        or settings.value("Service", "Type") == "dbus"
        or "graphical-session.target" in settings.words("Unit", "PartOf")
    )
