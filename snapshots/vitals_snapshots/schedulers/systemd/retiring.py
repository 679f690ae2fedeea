"""What is left of a source once some of its jobs are retired."""

from collections.abc import Sequence

from vitals_core.inventory import Item
from vitals_snapshots.model import Source
from vitals_snapshots.schedulers.systemd.catalog import Catalog
from vitals_snapshots.schedulers.systemd.names import template_of

_USES = ("Wants", "Requires", "Requisite", "BindsTo", "Upholds", "OnFailure", "OnSuccess")


def without(source: Source, items: Sequence[Item]) -> Source:
    catalog = Catalog(source)
    named = {item.name for item in items if not item.removal}
    # A packaged service is not the property of the timer that starts it.
    services = {catalog.job(name).service for name in named}
    going = named | {unit for unit in services if catalog.is_own(unit) or not catalog.path(unit)}
    staying = {unit for job in catalog.jobs(stock=False) if job.name not in named for unit in job}
    staying |= {entry.unit for entry in catalog.entries.values() if entry.unit.endswith(".target")}
    pending = list(staying)
    while pending:
        settings = catalog.settings(pending.pop())
        used = {unit for key in _USES for unit in settings.words("Unit", key)} - staying - named
        staying |= used
        pending += used & going
    going -= staying - named
    templates = set(map(template_of, going)) - set(map(template_of, staying - going))
    going |= templates
    # To drop the mask of a packaged unit would bring that unit back.
    files = {
        path: source.files[path]
        for path, entry in catalog.entries.items()
        if entry.unit not in going or (entry.role == "mask" and entry.unit in catalog.vendor)
    }
    live = source.live and {unit: state for unit, state in source.live.items() if unit not in going}
    return source._replace(files=files, live=live)
