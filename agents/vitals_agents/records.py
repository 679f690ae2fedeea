"""The JSON records that agent hosts write for themselves. Their fields come and go between releases."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Record = Mapping[str, Any]

MAX_BYTES = 32 << 20
_YEAR_9999 = 253_370_000_000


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
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
    if not path.is_file():
        raise ValueError("it is not a regular file")
    try:
        value = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise ValueError("its values are nested too deeply") from None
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
    return value if isinstance(value, int | float) and 0 < value < _YEAR_9999 * 1000 else None


def moment(record: Record, key: str) -> float | None:
    """A time given in ISO 8601 or in milliseconds."""
    if milliseconds := number(record, key):
        return milliseconds / 1000
    from datetime import datetime

    try:
        return datetime.fromisoformat(text(record, key)).timestamp()
    except (ValueError, OverflowError):
        return None
