"""What happens to a call that a shim hands over."""

from typing import NoReturn

from vitals_core import config
from vitals_core.errors import VitalsError
from vitals_gatekeeper import alerts
from vitals_gatekeeper.gate import callers, messages, races
from vitals_gatekeeper.gate.passage import Refused, Summary, admitted, run_journaled
from vitals_gatekeeper.gate.request import Request, refilled, with_input
from vitals_gatekeeper.gate.warnings import broken_arrivals
from vitals_shims.classify import Call
from vitals_shims.passthrough import Real, exit_as, run_real
from vitals_snapshots.journaled import Change
from vitals_snapshots.schedulers import BY_COMMAND, scheduler_of

REFUSED = 126


def gate(real: Real, call: Call, summary: Summary) -> NoReturn:
    """Ends the process as the real binary ended, or with 126 if it was never started."""
    try:
        status = _pass(_request(real, call), summary)
    except Refused as refused:
        messages.say(refused.lines)
        status = REFUSED
    except Exception as error:
        why = str(error) if isinstance(error, VitalsError) else messages.trouble(error)
        messages.say([messages.not_done(real.command, why)])
        status = REFUSED
    alerts.notice_wipes()
    if real.command == "crontab":
        races.linger()
    exit_as(status)


def _request(real: Real, call: Call) -> Request:
    scope = scheduler_of(BY_COMMAND[real.command]).scope(real.args)
    request = Request(real, call, scope, callers.current(), config.load())
    messages.say([f"vitals: {problem}" for problem in request.config.problems])
    return with_input(request)


def _pass(request: Request, summary: Summary) -> int:
    """Once the real binary has run, no fault of ours may hide its status: the caller would run it again."""
    change: Change | None = None
    try:
        if request.real.command == "crontab" and request.call.verb == "edit":
            from vitals_gatekeeper.gate.editing import edit

            status, change = edit(request, summary)
        else:
            with admitted(request, summary) as seen:
                change = run_journaled(request, seen, request.argv)
                status = change.status or 0
    except Refused:
        raise
    except Exception as error:
        if change is None:
            return _without_snapshot(request, messages.trouble(error))
    if change:
        _report(change)
    return status


def _report(change: Change) -> None:
    if change.unrecorded:
        messages.say([f"vitals: the command ran, but its outcome is not yet journaled: {change.unrecorded}"])
    try:
        messages.say(messages.removal(change.changes, change.seq))
        messages.say(broken_arrivals(change))
    except Exception as error:
        messages.say([f"vitals: the command ran, but its effects were not checked: {messages.fault(error)}"])


def _without_snapshot(request: Request, why: str) -> int:
    """A runaway job must always be stoppable, and a scheduler's own job has nobody to read a refusal."""
    if not request.scope.halts and request.caller.kind != "job":
        raise Refused([messages.not_done(request.real.command, f"no snapshot can be taken: {why}")])
    messages.say([f"vitals: warning: this change is not recorded and cannot be undone: {why}"])
    with refilled(request.input) as descriptors:
        return run_real(request.real, fds=descriptors)
