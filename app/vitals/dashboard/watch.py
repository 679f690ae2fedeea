"""Keep the slow readings fresh in the background while a page is open, so that no request waits for them."""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from vitals.reports import inventory, sessions
from vitals.reports.indexed import indexed
from vitals.reports.inventory import Inventory
from vitals_core.errors import VitalsError, cause
from vitals_core.paths import config_dir, state_dir
from vitals_core.redact import shown
from vitals_gatekeeper.gate.looks import look

_USUAL_SECONDS = 3
_STALE_SECONDS = 15
_INDEXING_SECONDS = 1.0
_MOST_OF_A_CORE = 0.1


class Reading(NamedTuple):
    """`sessions` are the rows of `reports.sessions`, archived ones too. `trouble` says why there are none."""

    inventory: Inventory
    sessions: Sequence[dict[str, Any]]
    complete: bool
    trouble: str


class Watch:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._busy = threading.Lock()
        self._reading: Reading | None = None
        self._marks: object = None
        self._read_at = self._rest = 0.0

    def current(self) -> Reading:
        """Up to a few seconds behind the logs, and never behind a change that vitals itself recorded."""
        age = time.monotonic() - self._read_at
        if self._reading is None or self._marks != _marks() or age > _STALE_SECONDS + self._rest:
            return self._read(seconds=0.1)
        if age > self._rest and self._busy.acquire(blocking=False):
            threading.Thread(target=self._read_behind, daemon=True).start()
        return self._reading

    def _read_behind(self) -> None:
        try:
            self._read(_INDEXING_SECONDS)
        finally:
            self._busy.release()

    def _read(self, seconds: float) -> Reading:
        with self._lock:
            began, marks = time.monotonic(), _marks()
            scanned = inventory.scan(look(None).sources)
            try:
                with indexed(seconds) as (db, complete):
                    reading = Reading(scanned, sessions.report(db, time.time()), complete, "")
            except (OSError, sqlite3.Error, VitalsError) as error:
                reading = Reading(scanned, [], True, shown(cause(error)))
            self._reading, self._marks, self._read_at = reading, marks, time.monotonic()
            self._rest = (
                max(_USUAL_SECONDS, (self._read_at - began) / _MOST_OF_A_CORE) if reading.complete else 0
            )
            return reading


def _marks() -> list[tuple[int, int]]:
    found = []
    for path in (
        state_dir() / "journal.jsonl",
        state_dir() / "session-flags.json",
        config_dir() / "config.toml",
    ):
        with contextlib.suppress(OSError):
            found.append(((status := os.stat(path)).st_mtime_ns, status.st_size))
    return found
