"""Rows of text in aligned columns."""

from collections.abc import Collection, Iterator, Sequence


def aligned(
    rows: Sequence[Sequence[str]],
    right: Collection[int] = (),
    gap: str = "  ",
    *,
    width: int | None = None,
    spare: Sequence[int] = (),
) -> Iterator[str]:
    """The `spare` columns are left out, in that order, until the rest fit `width`."""
    cell_len = len if all(cell.isascii() for cells in rows for cell in cells) else _cell_len
    widths = {number: max(map(cell_len, column)) for number, column in enumerate(zip(*rows, strict=True))}
    for number in spare:
        if width is not None and sum(widths.values()) + len(gap) * (len(widths) - 1) > width:
            del widths[number]
    for cells in rows:
        pads = {number: " " * (room - cell_len(cells[number])) for number, room in widths.items()}
        yield gap.join(pad + cells[n] if n in right else cells[n] + pad for n, pad in pads.items()).rstrip()


def _cell_len(text: str) -> int:
    from rich.cells import cell_len

    return cell_len(text)
