"""systemd: unit files, drop-ins, enablement links, masks, and which units are active."""

from vitals_snapshots.schedulers.systemd.command import scope
from vitals_snapshots.schedulers.systemd.compare import changes
from vitals_snapshots.schedulers.systemd.planning import plan
from vitals_snapshots.schedulers.systemd.reading import capture, sources
from vitals_snapshots.schedulers.systemd.units import count, subjects

__all__ = ["capture", "changes", "count", "plan", "scope", "sources", "subjects"]
