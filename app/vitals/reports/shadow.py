"""The list of what runs, and the agenda of what runs next."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from vitals.reports import inventory
from vitals_core import schedules
from vitals_core.inventory import Item
from vitals_core.times import local_of_iso
from vitals_core.words import clipped, counted

_MOST_COUNTED = 1000
_COMMAND_WIDTH = 240


def report(
    items: Sequence[Item], now: float, *, text: str = "", stale: bool = False, within: float | None = None
) -> list[dict[str, Any]]:
    items = searched(items, text)
    items = inventory.with_authors([item for item in items if item.problems or not stale])
    if within is None:
        return [inventory.value(item, now) for item in items]
    timed = [
        (time, item) for item in items if (time := inventory.next_run(item, now)) and time <= now + within
    ]
    return [
        inventory.value(item, now) | {"times_due": _times_due(item, first, now + within)}
        for first, item in sorted(timed, key=lambda pair: pair[0])
    ]


def searched(items: Sequence[Item], text: str) -> Sequence[Item]:
    if not text:
        return items
    found = set(map(id, inventory.matching(items, text)))
    return [item for item in items if item.source == text.strip().lower() or id(item) in found]


def _times_due(item: Item, first: float, end: float) -> int:
    """Counting stops at 1,000."""
    times = {first}
    for schedule in item.schedules:
        later = schedules.upcoming(schedule, first, anchor=first)
        times.update(itertools.takewhile(lambda time: time <= end, itertools.islice(later, _MOST_COUNTED)))
    return min(len(times), _MOST_COUNTED)


def lines(rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    for number, source in enumerate(dict.fromkeys(row["source"] for row in rows)):
        group = [row for row in rows if row["source"] == source]
        yield from [""] * bool(number)
        yield f"{source} ({len(group)})"
        for row in group:
            yield from (f"  {line}" for line in item_lines(row))


def item_lines(row: dict[str, Any]) -> Iterator[str]:
    last = row["last_run"]
    facts = [
        row["schedule_words"],
        None if row["enabled"] else "off",
        row["next_run"] and f"next {local_of_iso(row['next_run'])}",
        last and f"last: {last['result']}" + (f" ({local_of_iso(last['time'])})" if last["time"] else ""),
        ", ".join(row["hosts"]) if row["hosts"] != [row["source"]] else None,
        row["scope"] if row["scope"] != "user" else None,
        row["author"] and f"by {row['author']}",
        row["source"] != "skill" and row["description"] and f"“{clipped(row['description'], 60)}”",
    ]
    yield f"{row['name']}  {' · '.join(filter(None, facts))}".rstrip()
    if what := row["command"] or (row["path"] if row["source"] in inventory.CAPABILITIES else None):
        yield f"    {clipped(what, _COMMAND_WIDTH)}"
    yield from (f"    ! {inventory.homely(problem)}" for problem in row["problems"])


def agenda_lines(rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    for row in rows:
        more = row["times_due"] - 1
        repeats = (
            f", then {counted(more, 'more time')}{' at least' * (more + 1 == _MOST_COUNTED)}" if more else ""
        )
        author = f" · by {row['author']}" if row["author"] else ""
        yield f"{local_of_iso(row['next_run'])}  {row['source']}: {row['name']}{repeats}{author}"
        yield from [f"    {clipped(row['command'], _COMMAND_WIDTH)}"] if row["command"] else []
        yield from (f"    ! {inventory.homely(problem)}" for problem in row["problems"])
