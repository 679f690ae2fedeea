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


def compact(number: float) -> str:
    """A count in at most five characters: `812`, `12.3k`, `4.1M`."""
    for unit in ("", "k", "M", "B", "T"):
        if number < 999.5:
            return f"{number:.1f}{unit}" if unit and number < 99.95 else f"{number:.0f}{unit}"
        number /= 1000
    return f"{number:.0f}Q"


def dollars(usd: float | None) -> str:
    """What has no price is a dash, and what costs anything is never zero."""
    if usd is None:
        return "—"
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"
