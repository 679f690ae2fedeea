"""Tokens and their price, with everything that the figures leave out."""

import csv
import io
import sqlite3
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from typing import Any

from vitals_agents.index import coverage, prices, usage
from vitals_agents.logs import catalog
from vitals_core.paths import tilde
from vitals_core.redact import shown
from vitals_core.words import clipped, compact, counted, dollars

CLASSES = ("input", "output", "cache_read", "cache_write")
_HEADINGS = ("INPUT", "OUTPUT", "CACHE R", "CACHE W")
_EIGHTHS = " ▏▎▍▌▋▊▉"
_NUMBER_WIDTH = 7
_WIDEST_BAR = 24
_NARROWEST_BAR = 6


def report(
    db: sqlite3.Connection,
    by: str,
    zone: tzinfo,
    *,
    since: float | None = None,
    until: float | None = None,
    hosts: Sequence[str] = (),
    complete: bool = True,
) -> dict[str, Any]:
    found = usage.rows(db, by, since=since, until=until, hosts=hosts, zone=zone)
    total = usage.summed(found)
    rows = [{"key": (key := shown(row.key or "")), by: key, **figures(row)} for row in found]
    logs = [host for host in coverage.hosts(db) if host.files and (not hosts or host.host in hosts)]
    return {
        "by": by,
        "totals": figures(total),
        "rows": rows,
        "partial": not complete,
        "subscription": sorted(set(usage.on_subscription(db)) & set(total.hosts)),
        "unverified": [host for host in total.hosts if not catalog.is_verified(host)],
        "unobservable": [host.host for host in logs if not catalog.has_usage(host.host)],
        "silent": [host.host for host in logs if host.silent],
        "price_problems": [line for line in prices.problems(db) if line not in prices.problems()],
        "bad_lines": {host.host: host.bad_lines for host in logs if host.bad_lines},
        "unreadable": [shown(f"{tilde(path)}: {cause}") for host in logs for path, cause in host.faults],
    }


def figures(used: usage.Usage) -> dict[str, Any]:
    tokens = {name: getattr(used, name) for name in CLASSES}
    return tokens | {
        "total": sum(tokens.values()),
        "usd": None if used.usd is None else round(used.usd, 8),
        "requests": used.requests,
        "unpriced_models": [shown(model) for model in used.unpriced_models],
        "unpriced_tokens": used.unpriced_tokens,
        "hosts": list(used.hosts),
    }


def priced(row: dict[str, Any]) -> str:
    """A plus marks a sum that leaves out unpriced tokens."""
    return dollars(row["usd"]) + "+" * (row["usd"] is not None and bool(row["unpriced_models"]))


def label(row: dict[str, Any], by: str) -> str:
    key: str = row["key"]
    return (tilde(key) if by == "project" else key) or "(none)"


def table(cost: dict[str, Any], width: int, *, bars: bool = True) -> list[str]:
    """Bars follow dollars, or tokens if nothing has a price."""
    from rich.cells import cell_len, set_cell_size

    if not cost["rows"]:
        return ["No usage found."]
    rows, by = [*cost["rows"], cost["totals"]], cost["by"]
    labels = [*(label(row, by) for row in cost["rows"]), "Total"]
    costs = ["API-EQUIV" if cost["subscription"] else "COST", *map(priced, rows)]
    price_width = max(map(len, costs))
    columns = dict(zip(CLASSES, _HEADINGS, strict=True)) if width >= 60 else {"total": "TOKENS"}
    room = width - len(columns) * (_NUMBER_WIDTH + 1) - price_width - 2
    label_width = max(8, min(max(map(cell_len, [by, *labels])), room - _NARROWEST_BAR - 1))
    measure = "usd" if cost["totals"]["usd"] else "total"
    most = max(row[measure] or 0 for row in cost["rows"]) or 1
    bar_width = max(0, min(_WIDEST_BAR * bars, room - label_width - 1))
    drawn = [*(_bar((row[measure] or 0) / most * bar_width) for row in cost["rows"]), ""]

    def line(name: str, numbers: Sequence[str], price: str, bar: str) -> str:
        if cell_len(name) > label_width:
            # A path is known by its end, and anything else by its beginning.
            name = clipped(name[::-1], label_width)[::-1] if by == "project" else clipped(name, label_width)
        cells = "".join(f" {number:>{_NUMBER_WIDTH}}" for number in numbers)
        return f"{set_cell_size(name, label_width)}{cells}  {price:>{price_width}} {bar}".rstrip()

    numbers = [list(columns.values()), *([compact(row[name]) for name in columns] for row in rows)]
    return list(map(line, [by.upper(), *labels], numbers, costs, ["", *drawn]))


def _bar(cells: float) -> str:
    whole, eighths = divmod(max(round(cells * 8), cells > 0), 8)
    return "█" * whole + _EIGHTHS[eighths].strip()


def caveats(cost: dict[str, Any]) -> Iterator[str]:
    totals = cost["totals"]
    if cost["partial"]:
        yield "These figures are partial: the logs are still being indexed."
    if totals["unpriced_models"]:
        yield (
            f"The cost leaves out {compact(totals['unpriced_tokens'])} tokens of unpriced models: "
            f"{', '.join(totals['unpriced_models'])}. Add their prices under [prices] in the config."
        )
    yield from cost["price_problems"]
    if cost["subscription"]:
        hosts = ", ".join(cost["subscription"])
        yield f"On a subscription ({hosts}) this is API-equivalent usage, not spend."
    elif totals["usd"]:
        yield "At API prices. On a subscription this is API-equivalent usage, not spend."
    if cost["unverified"]:
        yield f"Unverified log formats: {', '.join(cost['unverified'])}."
    if cost["unobservable"]:
        yield f"Unobservable: the logs of {', '.join(cost['unobservable'])} hold no token counts."
    for host in cost["silent"]:
        yield f"{host} has log files, but nothing could be read from them."
    for host, number in cost["bad_lines"].items():
        yield f"Skipped {counted(number, 'bad line')} in the logs of {host}."
    if unreadable := cost["unreadable"]:
        yield f"{counted(len(unreadable), 'log')} could not be read, such as {unreadable[0]}."


def as_csv(cost: dict[str, Any]) -> str:
    names = (*CLASSES, "total", "usd", "requests", "unpriced_tokens")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow((cost["by"], *names))
    for row in cost["rows"]:
        # A spreadsheet would run a cell that begins like a formula.
        key = "'" * row["key"].lstrip().startswith(("=", "+", "-", "@")) + row["key"]
        writer.writerow((key, *(row[name] for name in names)))
    return text.getvalue()
