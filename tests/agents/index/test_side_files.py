"""A file that only describes a log can be anything, and the log's usage is counted all the same."""

import json
import os

import pytest

CLAUDE = {
    "type": "assistant",
    "timestamp": "2026-03-01T10:00:00Z",
    "message": {"id": "m", "model": "claude-sonnet-4-5", "usage": {"output_tokens": 7}},
}
GEMINI = {
    "sessionId": "s",
    "messages": [{"id": "m", "type": "gemini", "timestamp": "2026-03-01T10:00:00Z", "tokens": {"output": 5}}],
}
SIDE_FILES = (
    ".claude/projects/p/s/subagents/agent-a.meta.json",
    ".gemini/tmp/p/.project_root",
    ".gemini/projects.json",
    ".pi/agent/settings.json",
)


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: os.symlink("/dev/zero", path)])
def test_a_side_file_without_an_end_is_passed_over(machine, make):
    logs = {".claude/projects/p/s/subagents/agent-a.jsonl": CLAUDE, ".gemini/tmp/p/chats/s.json": GEMINI}
    for name in (*logs, *SIDE_FILES):
        path = machine.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name in logs:
            path.write_text(json.dumps(logs[name]) + "\n")
        else:
            make(path)
    assert machine.json("cost")["totals"]["output"] == 12
