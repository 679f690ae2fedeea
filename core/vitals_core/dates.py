"""Dates and zones as people type them."""

import re
import time
from datetime import MAXYEAR, MINYEAR, datetime, timedelta, timezone, tzinfo

from vitals_core.times import parse_duration

_DAYS_BACK = {"today": 0, "yesterday": 1}
_EXAMPLES = "expected a date such as 2026-03-01, 1 Mar or yesterday, or a length such as 7d"
# Parsing against two defaults shows which fields the text left out.
_DEFAULTS = (datetime(2000, 1, 1, 0, 0), datetime(2004, 3, 2, 1, 1))


def zone_named(name: str | None) -> tzinfo:
    """None is the machine's zone."""
    if name is None or name.strip().lower() == "local":
        from dateutil import tz

        return tz.tzlocal()
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name.strip())
    except (ValueError, OSError, KeyError, RecursionError):
        known = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    if spelled := known.get(name.strip().lower().replace(" ", "_")):
        return zoneinfo.ZoneInfo(spelled)
    raise ValueError("no such time zone; expected a name such as UTC or Europe/Paris")


def stretch(text: str, now: float, zone: tzinfo) -> tuple[float, float]:
    """The start and end of what `text` names: a month, a day, or a moment. `7d` is that long ago."""
    text = text.strip().lower()
    today = datetime.fromtimestamp(now, zone).replace(hour=0, minute=0, second=0, microsecond=0)
    if text in _DAYS_BACK:
        start = today - timedelta(_DAYS_BACK[text])
        return start.timestamp(), (start + timedelta(1)).timestamp()
    if text == "now":
        return now, now
    if re.fullmatch(r"(?:[\d.]+ *[a-z]+ *)+?(?: ago)?", text):
        try:
            moment = now - parse_duration(text.removesuffix(" ago"))
            return moment, moment
        except ValueError:
            pass  # Such as "1 mar".
    try:
        return _calendar_stretch(text, today)
    except (OverflowError, OSError):
        raise ValueError(_EXAMPLES) from None


class _UnknownZone(ValueError):
    pass


def _offset(name: str | None, seconds: int | None) -> tzinfo | None:
    """Left to itself, dateutil drops a name such as PST and gives the hour in local time."""
    if seconds is None and name in time.tzname:
        seconds = -(time.timezone if name == time.tzname[0] else time.altzone)
    if seconds is None and name:
        raise _UnknownZone(f"it is not clear which time zone {name} is; write an offset such as -08:00")
    return None if seconds is None else timezone(timedelta(seconds=seconds))


def _calendar_stretch(text: str, today: datetime) -> tuple[float, float]:
    from dateutil import parser
    from dateutil.relativedelta import relativedelta

    try:
        if text.isdecimal() and len(text) not in (4, 8):
            raise ValueError(text)
        first, other = (parser.parse(text.upper(), default=default, tzinfos=_offset) for default in _DEFAULTS)
        day_first = parser.parse(text.upper(), default=_DEFAULTS[0], dayfirst=True, tzinfos=_offset)
    except _UnknownZone:
        raise
    except (ValueError, ArithmeticError):
        raise ValueError(_EXAMPLES) from None
    if day_first != first and not re.match(r"\d{4}", text):
        raise ValueError(f"it could be {first:%-d %B} or {day_first:%-d %B}; write it as YYYY-MM-DD")
    given = {
        field for field in ("year", "month", "day", "hour") if getattr(first, field) == getattr(other, field)
    }
    if not MINYEAR < first.year < MAXYEAR:
        raise ValueError(_EXAMPLES)
    start = first.replace(tzinfo=first.tzinfo or today.tzinfo)
    if given == {"hour"}:
        start = start.replace(today.year, today.month, today.day)
    elif not given & {"year", "month"}:
        raise ValueError(_EXAMPLES)
    elif "year" not in given:
        start += relativedelta(year=today.year)
        start -= relativedelta(years=start > today + timedelta(1))
    lengths = {"hour": relativedelta(), "day": relativedelta(days=1), "month": relativedelta(months=1)}
    length = next((length for field, length in lengths.items() if field in given), relativedelta(years=1))
    return start.timestamp(), (start + length).timestamp()
