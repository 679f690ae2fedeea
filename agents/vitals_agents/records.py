"""The JSON records that agent hosts write for themselves. Their fields come and go between releases."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vitals_core.files import read_text
from vitals_core.jsonfile import MAX_MIB, parse_json
from vitals_core.times import YEAR_9999

Record = Mapping[str, Any]


def read_object(path: Path) -> Record:
    """Raises OSError, or ValueError with the cause."""
    try:
        return _parse(path)
    except ValueError:
        # Some hosts rewrite a record in place, so one that has just changed may be half written.
        if not 0 <= time.time() - path.stat().st_mtime < 0.05:
            raise
    time.sleep(0.05)
    return _parse(path)


def _parse(path: Path) -> Record:
    source = read_text(path, MAX_MIB)
    value, extras = parse_json(source)
    if extras or not source.strip():
        raise ValueError(f"line {min(extras.values(), default=1)}: not valid JSON")
    if not isinstance(value, dict):
        raise ValueError("it does not hold a JSON object")
    return value


def text(record: Record, key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""


def part(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def number(record: Record, key: str) -> float | None:
    """A positive number of a size that a time can have."""
    value = record.get(key)
    return value if isinstance(value, int | float) and 0 < value < YEAR_9999 * 1000 else None


def moment(record: Record, key: str) -> float | None:
    """A time given in ISO 8601 or in milliseconds."""
    if milliseconds := number(record, key):
        return milliseconds / 1000
    from datetime import datetime

    try:
        return datetime.fromisoformat(text(record, key)).timestamp()
    except (ValueError, OverflowError):
        return None
