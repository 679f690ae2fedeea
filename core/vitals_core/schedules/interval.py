"""A run every so many seconds."""

import itertools
import math
from collections.abc import Iterator

from vitals_core.inventory import Schedule
from vitals_core.schedules.phrases import every


def _seconds(schedule: Schedule) -> float:
    seconds = float(schedule.expression)
    if not 0 < seconds < math.inf:
        raise ValueError("an interval must be more than 0 seconds")
    return seconds


def in_words(schedule: Schedule) -> str:
    return every(_seconds(schedule))


def upcoming(schedule: Schedule, after: float, anchor: float | None) -> Iterator[float]:
    seconds = _seconds(schedule)
    if anchor is not None:
        first = max(0, math.floor((after - anchor) / seconds) + 1)
        yield from (anchor + number * seconds for number in itertools.count(first))


def why_never(schedule: Schedule, now: float) -> None:
    _seconds(schedule)
