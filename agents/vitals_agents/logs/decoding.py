"""The small steps that every reader takes for each line."""

import json
import re
import struct
from datetime import UTC, datetime
from hashlib import blake2b
from typing import TypeVar

import msgspec

Row = TypeVar("Row")
_MILLISECONDS_FROM = 1e11
_MOST_TOKENS = 1 << 40
# Calls with keywords would cost more than the hash itself.
_new_hash = blake2b(digest_size=8).copy
_signed = struct.Struct(">q").unpack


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
    hashed = _new_hash()
    hashed.update(text.encode("utf-8", "replace"))
    identity: int = _signed(hashed.digest())[0]
    return identity


def moment(stamp: object) -> float | None:
    """From ISO 8601 (UTC unless it says), or from seconds or milliseconds since the epoch."""
    if isinstance(stamp, str):
        try:
            parsed = datetime.fromisoformat(stamp)
            return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
        except ValueError:
            stamp = float(stamp) if re.fullmatch(r"\d{9,13}(\.\d+)?", stamp) else None
    if (
        isinstance(stamp, bool)
        or not isinstance(stamp, int | float)
        or not 0 < stamp < _MILLISECONDS_FROM * 1000
    ):
        return None
    return stamp / 1000 if stamp >= _MILLISECONDS_FROM else stamp


def tokens(number: float | None) -> int:
    """Null, negative and absurd counts are none."""
    return int(number) if number and 0 < number < _MOST_TOKENS else 0
