"""Read a TOML file that a person wrote, and point at the line of a key in it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

MAX_BYTES = 1 << 20


def read_toml(path: Path) -> tuple[dict[str, Any], str]:
    """The file's values and its text. Raises OSError, or ValueError with the cause and the line."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError("it is larger than 1 MiB")
    if not path.is_file():
        raise ValueError("it is not a regular file")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text; save it as UTF-8") from None
    import tomli

    try:
        return tomli.loads(text), text
    except tomli.TOMLDecodeError as error:
        key = next((".".join(parts) for number, parts in _keys(text) if number == error.lineno), "")
        place = f"line {error.lineno}: {key}" if key else f"line {error.lineno}"
        hint = _hint(text.split("\n")[error.lineno - 1], error.colno)
        raise ValueError(f"{place}: {error.msg}{hint}") from None
    except RecursionError:
        raise ValueError("its values are nested too deeply") from None


def _hint(line: str, column: int) -> str:
    """What the parser's message leaves out about the two commonest slips."""
    char = line[column - 1 : column]
    if not char.isascii():
        import unicodedata

        return f" (retype the {unicodedata.name(char, 'character').lower()} in column {column})"
    return " (text needs quotes round it)" if re.match(r"[^=]*=\s*+[^\"'\[{]", line) else ""


def line_of(text: str, key: Sequence[str]) -> int:
    """The line that sets `key`, or else the line of the nearest table that holds it."""
    wanted = ".".join(key).lower().split(".")
    best, best_depth = 1, 0
    for number, parts in _keys(text):
        here = ".".join(parts).split(".")
        depth = min(len(here), len(wanted))
        if depth > best_depth and here[:depth] == wanted[:depth]:
            best, best_depth = number, depth
    return best


def _keys(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each line that opens a table or sets a key, with the full name."""
    table: list[str] = []
    for number, line in enumerate(map(str.lstrip, text.split("\n")), 1):
        if header := re.match(r"\[++([^\]]*)\]", line):
            table = _key_parts(header[1])
            yield number, table
        elif setting := re.match(r"([^=#]+)=", line):
            yield number, table + _key_parts(setting[1])


def _key_parts(dotted: str) -> list[str]:
    return [part.strip("\"'").lower() for part in re.findall(r"\"[^\"]*\"|'[^']*'|[\w-]+", dotted)]
