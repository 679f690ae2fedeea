"""Reviews and suggestions as plain, redacted values, and as lines."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from vitals_agents.actions import reviews
from vitals_agents.actions.reviews import Review, Suggestion
from vitals_core.errors import UsageError
from vitals_core.paths import tilde
from vitals_core.redact import shown, shown_value
from vitals_core.times import iso, local_of_iso


def value(review: Review) -> dict[str, Any]:
    return dict(shown_value(review._asdict() | {"time": iso(review.time)}))


def of_session(host: str, name: str) -> dict[str, Any] | None:
    review = reviews.stored(host, name)
    return value(review) if review else None


def suggestion_values() -> list[dict[str, Any]]:
    return [dict(shown_value(each._asdict() | {"time": iso(each.time)})) for each in reviews.suggestions()]


def suggestion(typed: str) -> Suggestion:
    """By its id, or by a start of it that no other has."""
    start = typed.strip().lower()
    found = [each for each in reviews.suggestions() if start and each.id.startswith(start)]
    if len(found) != 1:
        problem = (
            "more than one suggestion has an id that starts with" if found else "no suggestion has the id"
        )
        raise UsageError(f"{problem} {shown(typed)!r}. `vitals review --suggestions` lists them.")
    return found[0]


def lines(report: dict[str, Any], width: int = 80) -> Iterator[str]:
    yield f"{report['session']} ({report['host']})"
    yield f"Written by {report['reviewer']}'s model at {local_of_iso(report['time'])}; it may be wrong."
    for key in ("asked", "happened"):
        yield from ("", key.capitalize(), *_wrapped(report[key], "  ", width))
    for key in ("findings", "suggestions"):
        yield from ("", key.capitalize())
        for number, text in enumerate(report[key], 1):
            yield from _wrapped(text, f"  {number}. ", width)
        if not report[key]:
            yield "  None."


def suggestion_lines(found: Sequence[dict[str, Any]], width: int = 80) -> Iterator[str]:
    for each in found:
        yield from _wrapped(each["text"], f"{each['id']}  ", width)
        if each["project"]:
            yield f"{' ' * len(each['id'])}  in {tilde(each['project'])}"
    if found:
        yield from ("", "Start an agent from one with `vitals review --start ID`.")
    else:
        yield "No suggestions. `vitals review --condense` makes them from recent reports."


def _wrapped(text: str, lead: str, width: int) -> list[str]:
    return textwrap.wrap(
        text, max(width, 30), initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False
    )
