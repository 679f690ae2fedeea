"""Messages as inventory items: those that wait, and for a day those that went wrong unwatched."""

from vitals_agents.actions import ledger
from vitals_agents.actions.ledger import Message
from vitals_core.inventory import Fault, Found, Item, Problem, Schedule

_REPORTED_SECONDS = 86400
_LIST = "vitals send --list"
_TROUBLE = {
    "unproven": "it may not have arrived, and will not be sent again",
    "overdue": "it was long overdue, and was not sent",
    "failed": "it was not sent",
}


def found(now: float) -> Found:
    """Only reads, because an agent's sandbox cannot write the ledger."""
    read = {path: ledger.read(path) for path in sorted(ledger.files())}
    items = (_item(message, now) for message in read.values() if message)
    damaged = (path for path, message in read.items() if message is None and path.exists())
    cause = "this message is damaged or from a newer vitals, and will not be sent"
    return Found([item for item in items if item], [Fault(str(path), cause) for path in damaged])


def send_due() -> None:
    """The service's step. It lives here so that an empty ledger costs no heavy import."""
    if ledger.files():
        from vitals_agents.actions import delivery

        delivery.send_due()


def _item(message: Message, now: float) -> Item | None:
    waits = message.state == "pending" and not message.is_overdue(now)
    problem = _hindrance(message) if waits else _trouble(message, now)
    if not (waits or problem):
        return None
    cancel = f"vitals send --cancel {message.id}" if waits else ""
    target = f"{message.host} session {message.session}" if message.session else f"a new {message.host} agent"
    return Item(
        "message",
        f"{message.id} to {target}" + (f", handed to {message.to}" if message.to else ""),
        command=message.text if waits else None,
        schedules=[Schedule("event", "once")],
        enabled=waits,
        next_run=max(message.due, now) if waits else None,
        problems=[problem] if problem else [],
        description=cancel and f"cancel with `{cancel}`",
        hosts=[message.to or message.host],
        removal=cancel,
    )


def _hindrance(message: Message) -> Problem | None:
    from vitals_gatekeeper.service import status

    if message.scheduled and not status.is_running():
        return Problem("the service is not running, so nothing will send it", "vitals install --service")
    return Problem(f"it waits: {message.detail}", severity="warning") if message.detail else None


def _trouble(message: Message, now: float) -> Problem | None:
    if now - (message.settled or message.due) > _REPORTED_SECONDS:
        return None
    if message.state == "sending" and not message.is_held():
        return Problem("its sender is not in sight, so it may not have arrived", _LIST, "warning")
    words = _TROUBLE.get("overdue" if message.is_overdue(now) else message.state)
    if words is None or (message.state == "failed" and not message.scheduled):
        return None
    return Problem(f"{words}: {message.detail}".removesuffix(": "), _LIST, "warning")
