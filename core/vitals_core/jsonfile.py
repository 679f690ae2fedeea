"""Read a JSON file that a person or a host wrote. No error quotes it, since it may hold secrets."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from vitals_core.files import read_text

# Claude Code keeps its history in `.claude.json`, which can reach tens of megabytes.
MAX_MIB = 64
# Each takes about a hundred bytes of memory once parsed, however short it is in the file.
MAX_VALUES = 2_000_000

# A string or comment that is never closed runs to the end, which keeps the search linear.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_EXTRAS = {"comments": r"//[^\r\n]*+|/\*.*?(?:\*/|\Z)", "trailing commas": r",(?=\s*+[\]}])"}


class Parsed(NamedTuple):
    """A blank file is an empty object. `extras` names what it has beyond JSON, each with its first line."""

    value: object
    extras: dict[str, int]


def read_json(path: str | Path) -> Parsed:
    """Raises OSError, or ValueError with the cause and the line."""
    return parse_json(read_text(path, MAX_MIB))


def parse_json(source: str) -> Parsed:
    if len(source) > MAX_VALUES and _has_too_many_values(source):
        raise ValueError(f"it holds more than {MAX_VALUES:,} values")
    try:
        return _parsed(source)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: not valid JSON ({error.msg.removesuffix(' at')})") from None
    except RecursionError:
        raise ValueError("its values are nested too deeply") from None
    except MemoryError:
        raise ValueError("it does not fit in the memory that is left") from None


def _has_too_many_values(source: str) -> bool:
    marks = sum(map(source.count, ",[{"))
    if marks <= MAX_VALUES:
        return False
    for number, string in enumerate(re.finditer(_STRING, source, re.DOTALL)):
        if number > 2 * MAX_VALUES:
            return True
        marks -= sum(map(string[0].count, ",[{"))
    return marks > MAX_VALUES


def _parsed(source: str) -> Parsed:
    extras: dict[str, int] = {}
    for feature, pattern in _EXTRAS.items():
        try:
            return Parsed(json.loads(source), extras)
        except json.JSONDecodeError as error:
            # The lines stay where they were.
            plain = re.sub(
                f"(?s)({_STRING})|{pattern}", lambda m: m[1] or " " + "\n" * m[0].count("\n"), source
            )
            if plain != source:
                extras[feature] = error.lineno
            source = plain
    return Parsed(json.loads(source) if source.strip() else {}, extras)
