"""Read a TOML file that a person wrote, and point at the line of a key in it."""

import re
from collections.abc import Sequence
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
    except RecursionError:
        raise ValueError("its values are nested too deeply") from None


def line_of(text: str, key: Sequence[str]) -> int:
    """The line that sets `key`, or else the line of the nearest table that holds it."""
    wanted = [part.lower() for part in key]
    table: list[str] = []
    best, best_depth = 1, 0
    for number, line in enumerate(text.split("\n"), 1):
        if header := re.match(r"\s*\[+([^\]]*)\]", line):
            table = here = _key_parts(header[1])
        elif setting := re.match(r"\s*([^=#]+)=", line):
            here = table + _key_parts(setting[1])
        else:
            continue
        depth = min(len(here), len(wanted))
        if depth > best_depth and here[:depth] == wanted[:depth]:
            best, best_depth = number, depth
    return best


def _key_parts(dotted: str) -> list[str]:
    return [part.strip("\"'").lower() for part in re.findall(r"\"[^\"]*\"|'[^']*'|[\w-]+", dotted)]
