"""Empty the outbox, one sender at a time, and remember how each channel fared."""

import time
from pathlib import Path
from typing import Any

from vitals_core.errors import VitalsError
from vitals_core.files import read_record, write_record
from vitals_gatekeeper.alerts import channels, outbox
from vitals_gatekeeper.alerts.channels import Channel

# The least wait before each retry.
RETRY_SECONDS = (0, 60, 300, 1800)
_STALE_SECONDS = 86400


def send(channel: Channel, kind: str, text: str, at: float) -> str | None:
    """Why it failed, if it did."""
    from vitals_gatekeeper.alerts import desktop, webhooks

    failure = None
    try:
        desktop.show(text) if channel.kind == "desktop" else webhooks.post(channel, kind, text, at)
    except VitalsError as error:
        failure = str(error)
    news = {"failed": time.time(), "error": failure} if failure else {"sent": time.time()}
    write_record(_outcome_file(channel), outbox.VERSION, outcomes(channel) | news | {"since": channel.since})
    return failure


def outcomes(channel: Channel) -> dict[str, Any]:
    """When it last `sent` and `failed`, and the `error`. A replaced address starts afresh."""
    record = read_record(_outcome_file(channel), outbox.VERSION) or {}
    return record if record.get("since") == channel.since else {}


def _outcome_file(channel: Channel) -> Path:
    return outbox.folder() / f"outcome-{channel.kind}.json"


def send_waiting() -> None:
    from filelock import FileLock, Timeout

    tried: set[Path] = set()
    # Looking again after the lock is released catches an alert whose own sender found it held.
    while fresh := set(outbox.waiting()) - tried:
        tried |= fresh
        try:
            with FileLock(outbox.folder() / "sender.lock", timeout=0):
                alerts = {path: read_record(path, outbox.VERSION) or {} for path in fresh}
                for path in sorted(alerts, key=lambda path: alerts[path].get("time", 0)):
                    _attempt(path, alerts[path], time.time())
        except Timeout:
            return


def _attempt(path: Path, alert: dict[str, Any], now: float) -> None:
    if now - alert.get("time", 0) > _STALE_SECONDS:
        path.unlink(missing_ok=True)
        return
    if now < alert["due"]:
        return
    owed = [one for one in channels.load() if one.kind not in alert["sent"] and one.since <= alert["time"]]
    sent = [one.kind for one in owed if send(one, alert["kind"], alert["text"], alert["time"]) is None]
    if len(sent) == len(owed) or alert["tries"] >= len(RETRY_SECONDS):
        path.unlink(missing_ok=True)
        return
    retry = {"sent": alert["sent"] + sent, "tries": alert["tries"] + 1}
    write_record(path, outbox.VERSION, alert | retry | {"due": now + RETRY_SECONDS[alert["tries"]]})
