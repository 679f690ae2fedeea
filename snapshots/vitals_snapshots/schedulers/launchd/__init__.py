"""launchd. A job has three separate states: its plist, whether it is loaded, and a disabled override."""

from vitals_snapshots.schedulers.launchd.aims import scope
from vitals_snapshots.schedulers.launchd.compare import changes
from vitals_snapshots.schedulers.launchd.plists import count, subjects
from vitals_snapshots.schedulers.launchd.state import capture, sources
from vitals_snapshots.schedulers.launchd.steps import plan

__all__ = ["capture", "changes", "count", "plan", "scope", "sources", "subjects"]
