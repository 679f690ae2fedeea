"""Where alerts go and how they fared, and the checks that raise them."""

from collections.abc import Iterator, Mapping
from typing import Any

from vitals.reports import inventory
from vitals.reports.inventory import Inventory
from vitals_core.times import iso, local_of_iso
from vitals_core.words import counted
from vitals_gatekeeper import alerts
from vitals_gatekeeper.alerts import broken, channels, delivery, outbox, wipes
from vitals_snapshots import history
from vitals_snapshots.model import Source


def report() -> dict[str, Any]:
    rows = [_row(channel) for channel in channels.load()]
    return {"on": bool(rows), "channels": rows, "waiting": len(outbox.waiting())}


def _row(channel: channels.Channel) -> dict[str, Any]:
    last = delivery.outcomes(channel)
    return {
        "kind": channel.kind,
        "address": channels.masked(channel),
        "last_sent": iso(last["sent"]) if "sent" in last else None,
        "last_failure": {"time": iso(last["failed"]), "error": last["error"]} if "failed" in last else None,
    }


def lines(report: dict[str, Any]) -> Iterator[str]:
    if not report["on"]:
        yield "Alerts are off. `vitals notify set URL` or `vitals notify set desktop` turns them on."
    for row in report["channels"]:
        sent = f"last sent {local_of_iso(row['last_sent'])}" if row["last_sent"] else "nothing sent yet"
        yield f"{row['kind']:<8} " + "  ".join(filter(None, (row["address"], sent)))
        if failure := row["last_failure"]:
            yield f"  ! last failure {local_of_iso(failure['time'])}: {failure['error']}"
    if report["waiting"]:
        yield f"{counted(report['waiting'], 'alert')} waiting to be sent."


def turn_on(channel: channels.Channel) -> None:
    """What is wiped or broken already is no news."""
    if not alerts.is_on():
        wipes.start_from_now()
        (outbox.folder() / "broken.json").unlink(missing_ok=True)
        _scan_for_broken()
    channels.put(channel)


def notice_broken(sources: Mapping[str, Source], scanned: Inventory) -> None:
    unsure = [name for name, source in sources.items() if source.state == "not captured" or source.reason]
    failing = [job for job in scanned.jobs if inventory.is_broken(job)]
    broken.notice(failing, [job for job in scanned.jobs if not inventory.is_broken(job)], unsure)


def _scan_for_broken() -> None:
    sources = history.capture(history.every_source())
    notice_broken(sources, inventory.scan(sources))


def check_jobs() -> None:
    """A step of the service."""
    if alerts.is_on():
        _scan_for_broken()
