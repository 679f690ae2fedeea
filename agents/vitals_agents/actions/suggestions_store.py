"""The latest suggestions, as one file."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from vitals_core import paths
from vitals_core.files import read_record, write_record

_VERSION = 1


class Suggestion(NamedTuple):
    """`id` comes from the text and the project, so one from an older list never names other words.

    `project` is the folder of the `sessions` that it rests on, if they share one.
    """

    id: str
    text: str
    project: str | None
    sessions: Sequence[str]
    time: float
    reviewer: str


def save(suggestions: Sequence[Suggestion]) -> None:
    write_record(_path(), _VERSION, {"suggestions": [each._asdict() for each in suggestions]})


def load() -> list[Suggestion]:
    record = read_record(_path(), _VERSION) or {}
    try:
        rows = msgspec.convert(record.get("suggestions"), list[dict[str, object]])
        return msgspec.convert(
            [[row.get(name) for name in Suggestion._fields] for row in rows], list[Suggestion]
        )
    except msgspec.ValidationError:
        return []


def _path() -> Path:
    return paths.state_dir() / "suggestions.json"
