"""Small pieces of English shared by every message."""

from collections.abc import Sequence


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def capped(lines: Sequence[str], most: int, indent: str = "  ") -> list[str]:
    """The first lines, indented, and a last one that says how many were left out."""
    kept = [indent + line for line in lines[:most]]
    return kept if len(lines) <= most else [*kept, f"{indent}… and {len(lines) - most:,} more"]
