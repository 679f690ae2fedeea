"""How commands print, ask and take their common flags."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
DryRun = Annotated[bool, typer.Option("--dry-run", "-n", help="Show what would change, and change nothing.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]

_COLOURS = (
    ("+", "green"),
    ("-", "red"),
    ("@@", "cyan"),
    ("===", "yellow"),
    ("change ", "yellow"),
    ("  ! ", "red"),
    ("error:", "red"),
    ("warning:", "yellow"),
)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def print_lines(lines: Iterable[str]) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for line in lines:
        colour = coloured and next(
            (c for start, c in _COLOURS if line.removeprefix("  ").startswith(start)), None
        )
        print(typer.style(line, fg=colour) if colour else line)


def show(value: object, lines: Iterable[str], as_json: bool) -> None:
    print_json(value) if as_json else print_lines(lines)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[str] = ()) -> None:
    """Cells wrap to fit a terminal. Through a pipe each row is one whole line, for agents and grep."""
    from rich.cells import cell_len

    body = [list(headings), *map(list, rows)]
    widths = [max(cell_len(row[column]) for row in body) for column in range(len(headings))]
    if sys.stdout.isatty():
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=None, pad_edge=False, header_style="bold")
        for heading in headings:
            table.add_column(heading, justify="right" if heading in right else "left", overflow="fold")
        for row in body[1:]:
            table.add_row(*map(Text, row))
        Console(highlight=False).print(table)
        return
    for row in body:
        padding = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        cells = zip(headings, row, padding, strict=True)
        print("  ".join(pad + cell if name in right else cell + pad for name, cell, pad in cells).rstrip())


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def warn(message: str) -> None:
    print(f"vitals: {message}", file=sys.stderr)
