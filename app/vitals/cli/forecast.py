"""How long the budgets and the hosts' limits will last."""

import time

from vitals.cli import indexing
from vitals.cli.output import AsJson, print_json, print_lines


def forecast(as_json: AsJson = False) -> None:
    """The burn rate, the time to each budget and limit, and what is behind the usage."""
    from vitals.reports import forecast as forecasts

    db, complete = indexing.caught_up()
    report = forecasts.report(db, time.time(), complete=complete)
    if as_json:
        print_json(report)
    else:
        print_lines(forecasts.lines(report))


def statusline() -> None:
    """Print one line of limits, budgets and context from Claude Code's status line input."""
    from vitals.statusline import main

    main([])
