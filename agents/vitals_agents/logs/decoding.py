"""The small steps that every reader takes for each line."""

import json
import re
from datetime import UTC, datetime
from typing import TypeVar

import msgspec
from xxhash import xxh3_64_intdigest

Row = TypeVar("Row")
_MILLISECONDS_FROM = 1e11
_MOST_TOKENS = 1 << 40
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_from_iso = datetime.fromisoformat


def decoded(decoder: "msgspec.json.Decoder[Row]", line: bytes) -> Row | None:
    """None for a line that is not JSON of the decoder's type."""
    try:
        return decoder.decode(line)
    except (msgspec.ValidationError, RecursionError):
        return None
    except ValueError:
        pass
    # Hosts cut text in the middle of a surrogate pair, which msgspec rejects even in a field that it skips.
    try:
        mended = json.dumps(json.loads(line.decode("utf-8", "replace")), ensure_ascii=False)
        return decoder.decode(mended.encode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return None


def key(text: str) -> int:
    """A record's identity, as a 64-bit integer for SQLite. Begin `text` with the host's name."""
    return xxh3_64_intdigest(text.encode("utf-8", "replace")) - (1 << 63)


def moment(stamp: object) -> float | None:
    """From ISO 8601 (UTC unless it says), or from seconds or milliseconds since the epoch."""
    if type(stamp) is str:
        try:
            # The same number as `timestamp()` gives, in half the time.
            return (_from_iso(stamp) - _EPOCH).total_seconds()
        except TypeError:
            return (_from_iso(stamp).replace(tzinfo=UTC) - _EPOCH).total_seconds()
        except ValueError:
            stamp = float(stamp) if re.fullmatch(r"\d{9,13}(\.\d+)?", stamp) else None
    if not (type(stamp) is int or type(stamp) is float) or not 0 < stamp < _MILLISECONDS_FROM * 1000:
        return None
    return stamp / 1000 if stamp >= _MILLISECONDS_FROM else stamp


def tokens(number: float | None) -> int:
    """Null, negative and absurd counts are none."""
    if type(number) is int:
        return number if 0 < number < _MOST_TOKENS else 0
    return int(number) if number and 0 < number < _MOST_TOKENS else 0
