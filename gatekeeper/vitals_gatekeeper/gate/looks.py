"""A look: read every scheduler, take a snapshot, and stamp the caller as having seen it."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from vitals_core.errors import VitalsError
from vitals_gatekeeper import alerts
from vitals_gatekeeper.gate import messages, stamps
from vitals_gatekeeper.gate.callers import Caller
from vitals_gatekeeper.gate.stamps import Stamp
from vitals_snapshots import compare, history
from vitals_snapshots.model import JobChange, Source
from vitals_snapshots.schedulers import all_sources


class Look(NamedTuple):
    """`previous` is the caller's stamp before this look. `unstamped` says why there is no new one."""

    sources: Mapping[str, Source]
    snapshot: str | None
    previous: Stamp
    changes: list[JobChange]
    unstamped: str = ""


def look(caller: Caller | None) -> Look:
    """With no caller nothing is stamped, as for a hook or the dashboard. Works on a read-only state too."""
    previous = stamps.read(caller) if caller else Stamp()
    sources: Mapping[str, Source] = {}
    try:
        with history.observed(history.every_source()) as seen:
            sources, seen = seen.sources, history.mark(seen, "a look")
            if caller:
                stamps.write(caller, stamps.after_look(stamps.read(caller), seen, time.time()))
    except (OSError, VitalsError) as error:
        sources = sources or history.capture(all_sources())
        return Look(sources, None, previous, [], messages.trouble(error))
    alerts.notice_wipes()
    return Look(
        sources,
        seen.snapshot,
        previous,
        compare.between(history.records_or_none(previous.snapshot), seen.records),
    )
