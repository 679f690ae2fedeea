"""systemd's OnCalendar: the oncalendar library, and the forms in which it differs from systemd."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from oncalendar import BaseIterator, OnCalendarError

from vitals_core.inventory import Schedule
from vitals_core.schedules.clock import moments_of, shown_at, zone_named
from vitals_core.schedules.phrases import Pattern, described

_SPELLINGS = {
    "anually": "annually",
    "biannually": "semiannually",
    "bi-annually": "semiannually",
    "semi-annually": "semiannually",
}
_ALL_YEARS = range(1970, 2200)
_ANY_START = datetime(1970, 1, 1)


def _split(schedule: Schedule) -> tuple[str, str | None]:
    """The expression without its zone, and the zone."""
    words = schedule.expression.split()
    zone = words.pop() if len(words) > 1 and words[-1][0].isalpha() else schedule.zone
    text = " ".join(words)
    if re.fullmatch(r"@[0-9]{1,11}", text):
        return f"{shown_at(int(text[1:]), UTC):%Y-%m-%d %H:%M:%S}", "UTC"
    # Fractions of a second are dropped, which leaves a step of at least one.
    text = re.sub(r"(:[^:]*:)(.*)", lambda time: time[1] + _whole_seconds(time[2]), text)
    return _SPELLINGS.get(text.lower(), text), zone


def _whole_seconds(text: str) -> str:
    return re.sub(r"(?<=[0-9])\.[0-9]+", "", re.sub(r"/0+\.[0-9]+", "/1", text))


def _walls(text: str, start: datetime) -> BaseIterator:
    try:
        walls = BaseIterator(text, start)
    except OnCalendarError as error:
        raise ValueError(str(error).lower()) from None
    # systemd refuses a step that can never repeat, such as the common `*:0/60`.
    for field, highest in zip(text.split()[-1].split(":") if ":" in text else (), (23, 59, 59), strict=False):
        for first, step in re.findall(r"(?:^|,)([0-9]+)/([0-9]+)", field):
            if int(first) + int(step) > highest:
                raise ValueError(f"the step in `{first}/{step}` goes past {highest}")
    return walls


def in_words(schedule: Schedule) -> str:
    text, zone = _split(schedule)
    sets = _walls(text, _ANY_START)
    some_years = sets.years if len(sets.years) < len(_ALL_YEARS) else ()
    fields = (sets.minutes, sets.hours, sets.days, sets.months, sets.weekdays, sets.seconds, some_years)
    minutes, hours, days, months, weekdays, seconds, years = map(sorted, fields)
    words = described(Pattern(minutes, hours, days, months, weekdays, seconds, years))
    return words if zone == schedule.zone else f"{words} ({zone})"


def upcoming(schedule: Schedule, after: float, anchor: float | None) -> Iterator[float]:
    """systemd drops a time that the clock skips, and does not go back for an hour that it repeats."""
    text, zone_name = _split(schedule)
    zone = zone_named(zone_name)
    for wall in _walls(text, shown_at(after, zone)):
        if later := [moment for moment in moments_of(wall, zone) if moment > after]:
            after = later[0]
            yield after


def why_never(schedule: Schedule, now: float) -> str | None:
    if next(upcoming(schedule, now, None), None) is not None:
        return None
    if next(upcoming(schedule, 0, None), None) is None:
        return "never fires: there is no such date"
    return "never fires again: its last date has passed"
