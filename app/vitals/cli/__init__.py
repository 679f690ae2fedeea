"""The command line. Each command imports what it needs when it runs, so that none pays for another."""

import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from vitals.cli import (
    approvals,
    blame,
    budget,
    burnout,
    changes,
    cost,
    dashboard,
    forecast,
    health,
    install,
    look,
    loops,
    notify,
    policy,
    retire,
    reverting,
    review,
    send,
    service,
    sessions,
    setup,
    trace,
)
from vitals.cli.output import AsJson, warn
from vitals_agents.index.database import explained
from vitals_core.errors import UsageError, VitalsError, cause
from vitals_core.redact import shown

GROUPS: dict[str, list[Callable[..., None] | typer.Typer]] = {
    "Look": [look.refresh, look.shadow, look.doctor, blame.blame, dashboard.dashboard],
    "Change": [
        *(changes.log, changes.diff, reverting.undo, reverting.restore, retire.retire),
        *(changes.snapshot, changes.snapshots, changes.verify, changes.prune),
    ],
    "Agents": [
        cost.cost,
        sessions.sessions,
        burnout.burnout,
        loops.loops,
        health.health,
        trace.trace,
        send.send,
        review.review,
    ],
    "Limit": [budget.budget, forecast.forecast, notify.notify, policy.policy, approvals.approvals],
    "Set up": [install.install, install.uninstall, service.service, setup.run, setup.demo],
}
HIDDEN: list[Callable[..., None] | typer.Typer] = [setup.shims, setup.mcp, forecast.statusline, setup.hook]


def _root(
    context: typer.Context,
    as_json: AsJson = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """See what runs on this machine without you, and undo what agents change. Alone, this is `refresh`."""
    if version:
        from importlib.metadata import version as version_of

        print(f"vitals {version_of('vitals-gatekeeper')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        look.refresh(as_json)


def build() -> typer.Typer:
    app = typer.Typer(
        pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback(invoke_without_command=True)(_root)
    for group, commands in (*GROUPS.items(), (None, HIDDEN)):
        for command in commands:
            if isinstance(command, typer.Typer):
                app.add_typer(command, rich_help_panel=group, hidden=group is None)
            else:
                settings = {"allow_interspersed_args": command is not setup.run}
                app.command(rich_help_panel=group, hidden=group is None, context_settings=settings)(command)
    return app


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with explained():
            build()(prog_name="vitals")
    except VitalsError as error:
        warn(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        warn(shown(f"{error.filename}: {cause(error)}" if error.filename else cause(error)))
        sys.exit(1)
