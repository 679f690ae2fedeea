"""Where Paseo keeps its records. It drives other hosts, so it has no logs or wiring of its own."""

import os
from pathlib import Path

from vitals_core import paths


def folder() -> Path:
    given = os.environ.get("PASEO_HOME")
    return Path(os.path.expanduser(given)) if given else paths.home() / ".paseo"


def schedule_files() -> list[Path]:
    return sorted(folder().glob("schedules/[!.]*.json"))


def agent_files() -> dict[str, Path]:
    """By agent id. Archiving an agent keeps its file."""
    return {path.stem: path for path in folder().glob("agents/*/[!.]*.json")}
