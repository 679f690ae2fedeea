"""Take one change's lines back out of a table that has moved on since."""

from collections import Counter

from vitals_core.errors import VitalsError
from vitals_core.files import as_text
from vitals_core.redact import shown
from vitals_snapshots.schedulers.cron import table


def reverted(before: bytes | None, after: bytes | None, current: bytes | None) -> bytes | None:
    """`current` without the change from `before` to `after`. None stands for no table."""
    if current in (after, before):
        return before
    old, new, now = _split(before), _split(after), _split(current)
    added, removed = Counter(new) - Counter(old), Counter(old) - Counter(new)
    if not added and not removed:
        if old != new:
            raise VitalsError("it reordered lines, and the table has changed since")
        return current
    _refuse_conflicts(old, new, now, added, removed)
    for line, times in added.items():
        for _ in range(min(times, now.count(line) - old.count(line))):
            del now[len(now) - 1 - now[::-1].index(line)]
    missing = removed - (Counter(now) - Counter(new))
    position = 0
    # Each line returns below the one it used to follow, since a variable applies to the lines below it.
    for line in old:
        if line in now[position:]:
            position = now.index(line, position) + 1
        elif missing[line] > 0:
            missing[line] -= 1
            now.insert(position, line)
            position += 1
    now += missing.elements()
    return None if current is None and not now else b"".join(line + b"\n" for line in now)


def _split(data: bytes | None) -> list[bytes]:
    return data.removesuffix(b"\n").split(b"\n") if data else []


def _refuse_conflicts(
    old: list[bytes], new: list[bytes], now: list[bytes], added: Counter[bytes], removed: Counter[bytes]
) -> None:
    later = Counter(now) - Counter(new) - Counter(old)
    for line in added:
        if line.strip() and line not in now and later:
            raise VitalsError(f"a line that it added was since edited or removed: {shown(as_text(line))}")
    returned = {_subject(line) for line in later} - {None}
    for line in removed:
        if line not in now and _subject(line) in returned:
            raise VitalsError(f"a line that it removed is back in another form: {shown(as_text(line))}")


def _subject(line: bytes) -> str | None:
    """What a line is about: a job's command, or a variable's name."""
    if found := table.jobs(line):
        return found[0].command.strip()
    text = as_text(line)
    return None if table.is_comment(text) or "=" not in text else text.partition("=")[0].strip() + "="
