"""The value that every grammar returns, and the short-option syntax that they share."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

Kind = Literal["read", "mutate", "power"]


class Call(NamedTuple):
    kind: Kind
    verb: str
    operands: tuple[str, ...]
    options: tuple[tuple[str, str], ...]


def is_option(word: str) -> bool:
    return word.startswith("-") and word != "-"


def short_options(word: str, rest: Iterator[str], with_value: str) -> Iterator[tuple[str, str]]:
    """Split a bundle as getopt does: a value is the remainder of `word`, else the next of `rest`."""
    for end, letter in enumerate(word[1:], 2):
        if letter in with_value:
            yield letter, word[end:] or next(rest, "")
            return
        yield letter, ""
