"""What the commands that read the index share: catching it up, and their filters."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from vitals.cli.output import warn
from vitals_core.errors import UsageError
from vitals_core.redact import shown

if TYPE_CHECKING:
    import sqlite3
    from datetime import tzinfo

Hosts = Annotated[list[str] | None, typer.Option("--host", metavar="H", help="Only this host. Repeatable.")]
Since = Annotated[str | None, typer.Option("--since", metavar="D", help="A date, or a length such as 7d.")]
Until = Annotated[str | None, typer.Option("--until", metavar="D", help="A date, which is included.")]

_QUIET_SECONDS = 0.5


def caught_up() -> tuple["sqlite3.Connection", bool]:
    """The index, and whether it holds all of the logs."""
    from vitals.reports import settings
    from vitals_agents.index import database, update

    for problem in settings.problems():
        warn(problem)
    db = database.connect()
    with _progress_bar() as progress:
        return db, update.catch_up(db, progress=progress).complete


@contextlib.contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """Appears only on a terminal, and only once the work has proved long."""
    began = time.monotonic()
    with contextlib.ExitStack() as stack:
        bar = None

        def advance(done: int, total: int) -> None:
            nonlocal bar
            if bar is None and time.monotonic() - began > _QUIET_SECONDS:
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                bar.add_task("Indexing logs")
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done, total=total)

        yield advance if sys.stderr.isatty() else None


def hosts_named(given: list[str] | None) -> list[str]:
    from vitals_agents.logs import catalog

    if not given:
        return []
    known = {name.lower(): name for name in catalog.readers()}
    hosts = []
    for wanted in (name.strip().lower() for names in given for name in names.split(",")):
        found = [known[wanted]] if wanted in known else [known[n] for n in known if n.startswith(wanted)]
        if len(found) != 1:
            raise UsageError(f"--host: there is no host '{shown(wanted)}'; choose from {', '.join(known)}")
        hosts += found
    return hosts


def zone_of(name: str | None) -> "tzinfo":
    from vitals_core.dates import zone_named

    try:
        return zone_named(name)
    except ValueError as error:
        raise UsageError(f"--timezone {shown(name or '')}: {error}") from None


def window(since: str | None, until: str | None, zone: "tzinfo") -> tuple[float | None, float | None]:
    from vitals_core.dates import stretch

    def edge(text: str | None, flag: str, side: int) -> float | None:
        try:
            return None if text is None else stretch(text, time.time(), zone)[side]
        except ValueError as error:
            raise UsageError(f"{flag} {shown(text or '')}: {error}") from None

    start, end = edge(since, "--since", 0), edge(until, "--until", 1)
    if start is not None and end is not None and start >= end:
        raise UsageError("--since must come before --until")
    return start, end
