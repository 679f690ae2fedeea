import os

from tests.support.described_logs import read, write


def use(name, **given):
    return {"type": "tool_use", "name": name, "input": given}


def test_calls_and_turns_are_in_order_up_to_the_files_time(home):
    project = home / ".cursor/projects/srv-shop"
    write(project / ".workspace-trusted", {"workspacePath": "/srv/shop"})
    blocks = [use("Shell", command="private")] * 2 + [use("StrReplace", path="a.py", old_string="private")]
    path = write(
        project / "agent-transcripts/top/subagents/child.jsonl",
        {"role": "user", "message": {"content": [{"type": "text", "text": "private"}]}},
        {"role": "assistant", "message": {"content": [*blocks, use("CallMcpTool", server="db"), None]}},
        {"role": "assistant", "message": None},
        {"type": "turn_ended", "status": "error", "error": "User aborted request"},
    )
    os.utime(path, (1_790_000_000, 1_790_000_000))
    batch = read("cursor", path)
    assert [call.kind for call in batch.calls] == ["shell", "shell", "edit", "mcp"]
    assert len({call.key for call in batch.calls}) == 4
    assert [mark.kind for mark in batch.marks] == ["prompt", "interrupted"]
    times = [record.time for record in (batch.marks[0], *batch.calls, batch.marks[1])]
    assert times == sorted(set(times))
    assert 1_789_999_999 < times[0] < times[-1] <= 1_790_000_000
    session = batch.sessions[0]
    assert (session.id, session.parent, session.cwd, batch.requests) == ("child", "top", "/srv/shop", [])
