"""The page for people who would rather look than read."""

import contextlib
from typing import Annotated

import typer

from vitals.cli.output import warn


def dashboard(
    port: Annotated[
        int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 picks a free one.")
    ] = 4300,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
) -> None:
    """Open a local page of jobs, changes, cost and sessions."""
    from vitals.dashboard import language, serve

    for problem in language.available()[1]:
        warn(problem)
    with contextlib.suppress(KeyboardInterrupt):
        serve(port, open_browser=not no_open)
