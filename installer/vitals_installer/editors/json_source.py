"""Reading JSON that may hold comments and trailing commas, and finding where its values lie.

The standard decoder does all parsing. Parsers that keep comments are written in Python and would
take minutes over a ~/.claude.json, which can run to tens of megabytes.
"""

import json
import re
from decimal import Decimal
from typing import Any, NamedTuple, NoReturn

from vitals_core.errors import VitalsError
from vitals_core.redact import shown
from vitals_installer.editors import brackets
from vitals_installer.editors.brackets import Box, skip
from vitals_installer.editors.tree import Keys, Tree, wrong_type

# The closing marks are optional so that a broken file is still read in one pass.
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])", re.DOTALL)
_LANDMARK = re.compile(rf"({_STRING})(\s*:)?|[{{}}]|NaN|Infinity", re.DOTALL)
_LONGEST_INT = 640  # Python may refuse to convert more digits than this.


class Source(NamedTuple):
    text: str
    bare: str  # With spaces for the comments and the byte order mark,
    strict: str  # and for the trailing commas too.
    tree: Tree


class _NotPortableError(Exception):
    """Python's decoder would accept what the hosts reject or read in different ways."""


def read(text: str) -> Source:
    if "\0" in text:
        raise VitalsError("it is not plain text (saved as UTF-16?)")
    bare = strict = " " + text[1:] if text.startswith("\ufeff") else text
    try:
        try:
            tree = _DECODER.decode(strict)
        except json.JSONDecodeError:
            bare = _COMMENT.sub(_blank, bare)
            strict = _TRAILING_COMMA.sub(_blank, bare)
            tree = _DECODER.decode(strict) if skip(strict, 0) < len(strict) else {}
    except json.JSONDecodeError as error:
        raise _invalid(
            text, error.pos, error.msg.lower().removesuffix(" at").removesuffix(" starting")
        ) from None
    except _NotPortableError:
        raise _invalid(text, *_first_fault(strict)) from None
    if not isinstance(tree, dict):
        raise wrong_type((), tree, "an object")
    return Source(text, bare, strict, tree)


def boxes(source: Source, path: Keys) -> list[Box]:
    """The top-level object, then each container along `path` for as long as there is one."""

    def read_key(at: int) -> tuple[tuple[str, ...], int]:
        key, end = _SKIPPER.raw_decode(source.strict, at)
        return (key,), skip(source.bare, skip(source.bare, end) + 1)

    def scan(opener: int) -> Box:
        return brackets.scan(
            source.bare, opener, read_key, lambda at: _SKIPPER.raw_decode(source.strict, at)[1]
        )

    found = [scan(skip(source.bare, 0))]
    for key in path:
        entry = next((entry for entry in found[-1].entries if entry.key == (key,)), None)
        if entry is None or source.bare[entry.value] not in "[{":
            break
        found.append(scan(entry.value))
    return found


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0]) if found[1] else found[0]


def _invalid(text: str, at: int, why: str) -> VitalsError:
    line = len(brackets.LINE_END.findall(text, 0, at)) + 1
    return VitalsError(f"it is not valid JSON: line {line}: {why}")


def _first_fault(strict: str) -> tuple[int, str]:
    """The decoder's hooks are not told where they are, so the place is looked up afterwards."""
    open_objects: list[set[str]] = []
    for found in _LANDMARK.finditer(strict):
        if found[0] == "{":
            open_objects.append(set())
        elif found[0] == "}":
            open_objects.pop()
        elif not found[1]:
            return found.start(), f"{found[0]} is not a JSON value"
        elif found[2]:
            key = json.loads(found[1])
            if key in open_objects[-1]:
                return found.start(), f"duplicate key `{shown(key)}`"
            open_objects[-1].add(key)
    raise AssertionError("the decoder saw a fault that is not there")


def _unique(pairs: list[tuple[str, Any]]) -> Tree:
    tree = dict(pairs)
    if len(tree) < len(pairs):
        raise _NotPortableError
    return tree


def _refuse(_name: str) -> NoReturn:
    raise _NotPortableError


def _integer(digits: str) -> int | Decimal:
    return int(digits) if len(digits) <= _LONGEST_INT else Decimal(digits)


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=_refuse, parse_int=_integer)
# Only finds where a value ends, so it keeps nothing.
_SKIPPER = json.JSONDecoder(object_pairs_hook=len, parse_int=len, parse_float=len)
