"""Commands that count as a look."""

from vitals.cli.output import AsJson, show


def refresh(as_json: AsJson = False) -> None:
    """Look at the machine. The gate then lets your changes through."""
    from vitals.reports import summary
    from vitals_gatekeeper.gate import callers

    report = summary.report(callers.current())
    show(report, summary.lines(report), as_json)
