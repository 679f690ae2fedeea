"""Find wipes in the journal, so that gated and observed ones are told alike."""

from vitals_core.files import read_record, write_record
from vitals_core.words import counted
from vitals_gatekeeper.alerts import channels, outbox, raise_alert
from vitals_snapshots.schedulers import is_crontab
from vitals_snapshots.schedulers.cron import spool, table
from vitals_snapshots.store import Damaged, journal, manifests
from vitals_snapshots.store.journal import Entry

_KINDS = ("change", "bypass", "observed")
# Units have no table to replace, so losing this many jobs in one change counts as a wipe.
_MANY_JOBS = 3


def notice() -> None:
    cursor = outbox.folder() / "wipes.json"
    read, end = (read_record(cursor, outbox.VERSION) or {}).get("line", 0), journal.tip().line
    if read == end:
        return
    since = min(channel.since for channel in channels.load())
    for entry in journal.entries(read if read < end else 0):
        if entry.time >= since and entry.kind in _KINDS and (wiped := _wiped(entry)):
            text = f"{', '.join(wiped)} was wiped by {entry.actor}. `vitals undo {entry.seq}` restores it."
            raise_alert("wipe", f"{entry.seq} {entry.time}", text)
    write_record(cursor, outbox.VERSION, {"line": end})


def start_from_now() -> None:
    write_record(outbox.folder() / "wipes.json", outbox.VERSION, {"line": journal.tip().line})


def _wiped(entry: Entry) -> list[str]:
    losses = {source: _jobs_wiped(entry, source) for source in entry.sources}
    return [f"{source} ({counted(lost, 'job')})" for source, lost in losses.items() if lost]


def _jobs_wiped(entry: Entry, source: str) -> int:
    if entry.after is None:
        return 0
    if not is_crontab(source):
        lost = sum(change.removes_job for change in entry.changes if change.source == source)
        return lost if lost >= _MANY_JOBS else 0
    try:
        before, after = manifests.load(entry.before, source), manifests.load(entry.after, source)
    except Damaged:
        return 0
    old, new = spool.table_of(before) or b"", spool.table_of(after) or b""
    return len(table.jobs(old)) if after.state != "not captured" and table.is_wipe(old, new) else 0
