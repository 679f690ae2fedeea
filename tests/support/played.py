"""A Claude Code log written from a list of calls, each made by a request of 1,000 tokens."""

import json
from datetime import UTC, datetime

START = datetime(2026, 6, 1, 12, tzinfo=UTC).timestamp()


def sh(command, output="", failed=False):
    return "Bash", {"command": command}, output, failed


def edit(old, new, failed=False, path="/shop/a.py"):
    return "Edit", {"file_path": path, "old_string": old, "new_string": new}, "result of the edit", failed


def write(path, content):
    return "Write", {"file_path": path, "content": content}, "written", False


def read(number):
    return "Read", {"file_path": f"/shop/{number}.py"}, f"text {number}", False


def play(home, calls, session="s1", start=START):
    """A string among the calls is a prompt, and an output of None a call that never returned."""
    rows = []

    def add(role, seconds, content, **more):
        stamp = datetime.fromtimestamp(start + seconds, UTC).isoformat()
        row = {"type": role, "sessionId": session, "cwd": "/shop", "timestamp": stamp}
        rows.append(
            row | {"uuid": f"{session}-{len(rows)}", "message": {"role": role, "content": content, **more}}
        )

    for number, call in enumerate(["go", *calls]):
        if isinstance(call, str):
            add("user", number * 5, call)
            continue
        (tool, given, output, failed), name = call, f"{session}_{number}"
        use = {"type": "tool_use", "id": f"toolu_{name}", "name": tool, "input": given}
        usage = {"input_tokens": 900, "output_tokens": 100}
        add("assistant", number * 5, [use], id=f"msg_{name}", model="claude-haiku-4-5", usage=usage)
        if output is not None:
            result = {"type": "tool_result", "tool_use_id": use["id"], "content": output, "is_error": failed}
            add("user", number * 5 + 1, [result])
    path = home / ".claude/projects/-shop" / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))
    return path
