"""How often agents finish."""

import time

from vitals.cli import indexing
from vitals.cli.indexing import Hosts, Project, Since, Until
from vitals.cli.output import AsJson, show, table_width
from vitals.cli.sessions import folder


def burnout(
    host: Hosts = None,
    project: Project = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
) -> None:
    """Completion rate and trend of sessions and subagent runs."""
    from vitals.reports import burnout as reports
    from vitals.reports import filters

    hosts = filters.hosts_named(host)
    start, end = filters.window(since, until, filters.zone_of(None))
    db, complete = indexing.caught_up()
    found = reports.report(
        db, time.time(), since=start, until=end, hosts=hosts, project=folder(project), complete=complete
    )
    show(found, reports.lines(found, table_width()), as_json)
