"""The moments at which cron starts a job, on ordinary days and when the clocks change."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, tzinfo

from croniter import croniter

from vitals_core.schedules.clock import moments_of, shown_at, zone_named
from vitals_core.schedules.cron import Entry, has_date
from vitals_core.schedules.phrases import Pattern

_DAY = timedelta(days=1)
_MINUTE = timedelta(minutes=1)
# cron takes a larger jump for a correction of the clock, and makes up for nothing.
_LARGEST_SHIFT = timedelta(hours=3)


def runs(entry: Entry, zone_name: str | None, after: float) -> Iterator[float]:
    zone = zone_named(zone_name)
    times = [hour * 3600 + minute * 60 for hour in entry.pattern.hours for minute in entry.pattern.minutes]
    # From yesterday, since a run that a clock change put off can land after midnight.
    yesterday = shown_at(after, zone).replace(hour=0, minute=0, second=0, microsecond=0) - _DAY
    for midnight in _days(entry.pattern, yesterday):
        for moment in _runs_on(midnight, times, entry.fixed, zone):
            if moment > after:
                after = moment
                yield moment


def _days(pattern: Pattern, first: datetime) -> Iterator[datetime]:
    if not pattern.either_day:
        return _matching(pattern, first)
    by_day = _matching(pattern._replace(weekdays=range(7)), first)
    by_weekday = _matching(pattern._replace(days=range(1, 32)), first)
    return (day for day, _ in itertools.groupby(heapq.merge(by_day, by_weekday)))


def _matching(pattern: Pattern, first: datetime) -> Iterator[datetime]:
    if not (pattern.weekdays and has_date(pattern)):
        return
    weekdays = [(day + 1) % 7 for day in pattern.weekdays]
    fields = f"0 0 {_field(pattern.days, 31)} {_field(pattern.months, 12)} {_field(weekdays, 7)}"
    dates = croniter(fields, first - _MINUTE, day_or=False)
    while True:
        yield dates.get_next(datetime)


def _field(values: Sequence[int], size: int) -> str:
    return "*" if len(values) == size else ",".join(map(str, values))


def _runs_on(midnight: datetime, times: list[int], fixed: bool, zone: tzinfo | None) -> list[float]:
    start, end = moments_of(midnight, zone), moments_of(midnight + _DAY, zone)
    if len(start) == len(end) == 1 and end[0] - start[0] == _DAY.total_seconds():
        return [start[0] + time for time in times]
    found: list[float] = []
    for time in times:
        wall = midnight + timedelta(seconds=time)
        moments = moments_of(wall, zone)
        found += (moments[:1] or _end_of_gap(wall, zone)) if fixed else moments
    return sorted(found)


def _end_of_gap(skipped: datetime, zone: tzinfo | None) -> list[float]:
    for minutes in range(1, _LARGEST_SHIFT // _MINUTE + 1):
        if moments := moments_of(skipped + minutes * _MINUTE, zone):
            return moments[:1]
    return []
