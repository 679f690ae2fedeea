import os

import pytest


@pytest.fixture(autouse=True)
def stand_ins(tmp_path, home, monkeypatch):
    """Empty schedulers ahead of the real ones, so that no test reaches those."""
    folder = tmp_path / "stand-ins"
    folder.mkdir()
    for name, body in (("crontab", "echo 'no crontab for you' >&2; exit 1"), ("systemctl", "exit 1")):
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder
