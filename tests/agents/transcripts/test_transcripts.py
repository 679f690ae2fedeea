import json

import pytest

from tests.support.described_logs import write
from tests.support.logs import index_of
from vitals_agents import transcripts

T = 1_790_000_000


def row(second, role, content, **more):
    message = {"id": f"m{second}", "content": content, "stop_reason": "end_turn"}
    named = {"sessionId": "s", "uuid": f"u{second}", "timestamp": T + second}
    return {"type": role, "message": message, **named, **more}


def bash(name, command):
    return {"type": "tool_use", "id": name, "name": "Bash", "input": {"command": command}}


def answer(name, content):
    return {"type": "tool_result", "tool_use_id": name, "content": content}


def story(db, name="s"):
    return [(said.role, said.text) for said in transcripts.entries(db, session_of(db, name))]


def session_of(db, name="s"):
    return db.execute("SELECT id FROM sessions WHERE name = ?", (name,)).fetchone()[0]


def exchanges(db):
    keys = db.execute("SELECT key FROM calls ORDER BY rowid").fetchall()
    return [(transcripts.call_input(db, key), transcripts.call_output(db, key)) for (key,) in keys]


def marks(db):
    found = db.execute("SELECT key, kind FROM marks ORDER BY time").fetchall()
    return [(kind, transcripts.mark_text(db, key)) for key, kind in found]


@pytest.fixture
def log(home):
    return home / ".claude/projects/shop/s.jsonl"


@pytest.mark.parametrize("prefix", ["toolu_", "call_"])
def test_each_call_of_a_line_has_its_own_text(home, log, prefix):
    write(
        log,
        row(1, "user", "Go"),
        row(2, "user", "<system-reminder>x</system-reminder>"),
        row(
            3,
            "assistant",
            [{"type": "thinking", "thinking": "hm"}, bash(f"{prefix}1", "a"), bash(f"{prefix}2", "b")],
        ),
        row(4, "user", [answer(f"{prefix}2", "B"), answer(f"{prefix}1", [{"type": "image"}, {"text": "A"}])]),
    )
    log.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().replace(b"\n", b"\r\n"))
    db = index_of(home)
    assert exchanges(db) == [("a", "[image]\nA"), ("b", "B")]
    assert [text for _, text in story(db)] == ["Go", "a", "b", "B", "[image]\nA"]


@pytest.mark.parametrize(
    "change", ["deleted", "rewritten", "rewritten and indexed", "linked", "folder linked"]
)
def test_a_log_that_is_not_the_one_indexed_gives_nothing(home, log, change):
    def rows(second, name):
        return row(second, "assistant", [bash(name, name)]), row(second + 1, "user", [answer(name, name)])

    write(log, *rows(1, "toolu_1"))
    db = index_of(home)
    assert exchanges(db) == [("toolu_1", "toolu_1")]
    if change == "deleted":
        log.unlink()
    elif change.endswith("linked"):
        moved = log if change == "linked" else log.parent
        moved.symlink_to(moved.rename(home / "elsewhere"))
    else:
        write(log, *rows(3, "toolu_2"))
    if change.endswith("indexed"):
        db = index_of(home)
    assert exchanges(db)[0] == (None, None)
    assert not list(transcripts.search(db, "toolu_1"))


def test_inline_subagents_keep_their_own_words(home, log):
    write(
        log,
        row(1, "user", "Go"),
        row(2, "user", "First task", isSidechain=True),
        row(3, "user", "Second task", isSidechain=True),
        row(4, "assistant", "Thinking aloud", isSidechain=True, parentUuid="u2"),
        row(5, "assistant", "Found a café", isSidechain=True, parentUuid="u4"),
        row(6, "assistant", "Nothing", isSidechain=True, parentUuid="u3"),
    )
    db = index_of(home)
    assert story(db) == [("user", "Go")]
    assert story(db, "s/u3") == [("user", "Second task"), ("assistant", "Nothing")]
    assert [session for session, _ in transcripts.search(db, "A CAFÉ")] == [session_of(db, "s/u2")]
    assert not list(transcripts.search(db, "café", roles=["user"]))
    assert not list(transcripts.search(db, "café", sessions=[session_of(db)]))


def test_a_long_text_keeps_its_ends_and_a_reply_is_found_behind_it(home, log):
    output = "<" + "x" * transcripts.LONGEST_TEXT + ">"
    rows = row(2, "assistant", [bash("toolu_1", "a")]), row(3, "user", [answer("toolu_1", output)])
    write(log, row(0, "user", "Go"), row(1, "assistant", "Early"), *rows)
    db = index_of(home)
    text = exchanges(db)[0][1]
    assert len(text) <= transcripts.LONGEST_TEXT
    assert (text[0], text[-1], text.split("\n")[1]) == ("<", ">", "[102 characters left out]")
    assert transcripts.last_reply(db, session_of(db)) == "Early"


def test_a_whole_gemini_chat(home):
    used = [
        {"name": "run_shell_command", "args": {"command": name}, "status": "success", "result": name.upper()}
        for name in "ab"
    ]
    messages = [
        {"id": "1", "type": "user", "timestamp": T, "content": "Go"},
        {"id": "2", "type": "gemini", "timestamp": T + 1, "toolCalls": used},
        {"id": "3", "type": "gemini", "timestamp": T + 1, "content": "Done"},
    ]
    path = write(home / ".gemini/tmp/shop/chats/session-1.json")
    path.write_text(json.dumps({"sessionId": "s", "messages": messages}, indent=2))
    db = index_of(home)
    assert exchanges(db) == [("a", "A"), ("b", "B")]
    assert marks(db) == [("prompt", "Go"), ("done", "Done")]
    assert [text for _, text in story(db)] == ["Go", "a", "A", "b", "B", "Done"]


def grok_rows():
    def update(second, kind, **fields):
        return {"timestamp": T + second, "params": {"update": {"sessionUpdate": kind, **fields}}}

    return [
        *(update(n, "user_message_chunk", content={"text": text}) for n, text in enumerate("Go")),
        update(2, "tool_call", toolCallId="c", title="run_terminal_command"),
        update(3, "tool_call_update", toolCallId="c", rawInput={"command": "ls"}),
        update(
            4, "tool_call_update", toolCallId="c", status="completed", content=[{"content": {"text": "a"}}]
        ),
        *(update(5, "agent_message_chunk", content={"text": text}) for text in ("All ", "done")),
        update(6, "turn_completed", stop_reason="end_turn"),
    ]


def kimi_rows():
    def event(second, kind, **fields):
        return {"type": "context.append_loop_event", "time": T + second, "event": {"type": kind, **fields}}

    return [
        {"type": "turn.prompt", "time": T, "input": [{"type": "text", "text": "Go"}]},
        event(1, "tool.call", toolCallId="c", name="Bash", args={"command": "ls"}),
        event(2, "tool.result", toolCallId="c", result={"output": "a"}),
        *(event(3, "content.part", part={"text": text}) for text in ("All ", "done")),
        {"type": "turn.ended", "time": T + 4, "reason": "completed"},
    ]


def older_kimi_rows():
    events = [
        ("TurnBegin", {"user_input": "Go"}),
        ("ToolCall", {"id": "c", "function": {"name": "Shell", "arguments": '{"command": "ls"}'}}),
        ("SubagentEvent", {"agent_id": "x", "event": {"type": "ContentPart", "payload": {"text": "Mine"}}}),
        ("ToolResult", {"tool_call_id": "c", "return_value": {"output": "a"}}),
        ("ContentPart", {"text": "All done"}),
        ("TurnEnd", {}),
    ]
    return [
        {"timestamp": T + n, "message": {"type": kind, "payload": it}} for n, (kind, it) in enumerate(events)
    ]


@pytest.mark.parametrize(
    ("path", "rows"),
    [
        (".grok/sessions/shop/s/updates.jsonl", grok_rows),
        (".kimi-code/sessions/shop/s/agents/main/wire.jsonl", kimi_rows),
        (".kimi/sessions/shop/s/wire.jsonl", older_kimi_rows),
    ],
)
def test_streamed_words_are_joined(home, path, rows):
    write(home / path, *rows(), "{cut", "[1]", {"type": ["odd"]})
    db = index_of(home)
    assert story(db) == [("user", "Go"), ("call", "ls"), ("result", "a"), ("assistant", "All done")]
    assert exchanges(db) == [("ls", "a")]
    assert marks(db) == [("prompt", "Go"), ("done", "All done")]
    assert [said.text for _, said in transcripts.search(db, "all done")] == ["All done"]


def test_cursor_tells_apart_calls_with_one_digest(home):
    edits = [{"path": "a", "old_string": "b", "replace_all": every} for every in (False, True)]
    blocks = [{"type": "tool_use", "name": "StrReplace", "input": edit} for edit in edits]
    write(
        home / ".cursor/projects/shop/agent-transcripts/s/s.jsonl",
        {
            "role": "user",
            "message": {"content": [{"type": "text", "text": "<user_query>\nGo\n</user_query>"}]},
        },
        {"role": "assistant", "message": {"content": [{"type": "text", "text": "Done"}, *blocks]}},
        {"type": "turn_ended", "status": "success"},
    )
    db = index_of(home)
    assert [json.loads(given) for given, _ in exchanges(db)] == edits
    assert [role for role, _ in story(db)] == ["user", "assistant", "call", "call"]
    assert marks(db) == [("prompt", "Go"), ("done", "Done")]
