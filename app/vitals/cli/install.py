"""`vitals install` and `vitals uninstall`: show the plan, ask, then apply it."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from vitals_core.errors import UsageError, VitalsError, cause
from vitals_core.paths import shim_dir, state_dir, tilde
from vitals_core.redact import printable
from vitals_core.words import counted

if TYPE_CHECKING:
    from vitals_installer.setup import Setup

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan with its diffs, and change nothing.")]
Shims = Annotated[bool, typer.Option("--shims", help="Gate crontab, systemctl and launchctl in your shells.")]
Purge = Annotated[bool, typer.Option("--purge", help="Also delete every snapshot and the journal.")]


def install(shims: Shims = False, yes: Yes = False, dry_run: DryRun = False) -> None:
    """Put the shims first in PATH for bash, zsh and fish."""
    if not shims:
        raise UsageError("nothing installed: say what to install, as in `vitals install --shims`.")
    from vitals_installer import setup, shells
    from vitals_snapshots.history import take_snapshot

    with _explained("install"):
        planned = setup.plan_install()
        if not planned.changes_anything:
            typer.echo("Nothing to change." if planned.plan.notes else "Already installed.")
        elif _agreed(planned, "write", yes=yes, dry_run=dry_run):
            snapshot = setup.install(planned, lambda: take_snapshot("before install"))
            typer.echo(f"\nInstalled: {_tally(planned, 'written')}.")
            typer.echo(f"Snapshot {snapshot[:8]} holds your jobs as they are now.")
        else:
            return
    _show_notes(planned)
    shell = shells.login_shell()
    if shells.script_path(shell).exists():
        typer.echo("Restart running agents from a new shell. To get the shims in this one, run:")
        typer.echo(f"    {printable(shells.source_command(shell))}")


def uninstall(yes: Yes = False, purge: Purge = False, dry_run: DryRun = False) -> None:
    """Remove the shims and give back the files that install edited."""
    from vitals_installer import setup

    with _explained("uninstall"):
        planned = setup.plan_uninstall(purge=purge)
        if not planned.changes_anything:
            typer.echo("Nothing to remove.")
        elif _agreed(planned, "remove", yes=yes, dry_run=dry_run):
            setup.uninstall(planned)
            typer.echo(f"\nUninstalled: {_tally(planned, 'removed')}.")
            if planned.shims:
                typer.echo("If an open bash or zsh still looks for a shim, run `hash -r` there.")
        else:
            return
    _show_notes(planned)
    if not purge and state_dir().is_dir():
        folder = printable(tilde(state_dir()))
        typer.echo(f"Snapshots and the journal stay in {folder}; `vitals uninstall --purge` deletes them.")


@contextlib.contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f"{tilde(error.filename)}: " if error.filename else ""
        raise VitalsError(
            f"{action} stopped: {place}{cause(error)}. Fix that and run the command again."
        ) from error


def _agreed(planned: "Setup", shim_verb: str, *, yes: bool, dry_run: bool) -> bool:
    _show_plan(planned, shim_verb)
    if dry_run:
        for edit in planned.plan.edits:
            typer.echo("\n" + "\n".join(edit.diff()))
    elif yes:
        return True
    _show_notes(planned)
    if dry_run:
        typer.echo("\nDry run: nothing changed.")
        return False
    if not (sys.stdin and sys.stdin.isatty()):
        raise UsageError("nothing changed: there is no terminal to ask. Add --yes to apply this plan.")
    if not typer.confirm("\nGo ahead?", err=True):
        raise VitalsError("nothing changed.")
    return True


def _show_plan(planned: "Setup", shim_verb: str) -> None:
    rows = [(edit.verb, tilde(edit.path), edit.purpose) for edit in planned.plan.edits]
    if planned.shims:
        rows.insert(0, (shim_verb, tilde(shim_dir()), f"shims for {', '.join(planned.shims)}"))
    if planned.purge:
        rows.append(("delete", tilde(state_dir()), "every snapshot and the journal, for good"))
    width = max(len(path) for _, path, _ in rows)
    typer.echo("Plan:")
    for verb, path, purpose in rows:
        typer.echo(printable(f"  {verb:<6}  {path:<{width}}  {purpose}"))


def _show_notes(planned: "Setup") -> None:
    for note in planned.plan.notes:
        typer.echo("\n".join(map(printable, f"Note: {note}".split("\n"))))


def _tally(planned: "Setup", shims_were: str) -> str:
    verbs = [edit.verb for edit in planned.plan.edits]
    parts = [f"{counted(len(planned.shims), 'shim')} {shims_were}"] if planned.shims else []
    for verb, done in (("edit", "edited"), ("create", "created"), ("remove", "removed")):
        if verb in verbs:
            parts.append(f"{counted(verbs.count(verb), 'file')} {done}")
    return ", ".join([*parts, "state deleted"] if planned.purge else parts)
