import json
import os
import shutil
import subprocess
import sys

from tests.support import make_corpus
from tests.support.mcp_client import connected

APPEND = "(crontab -l; echo '0 3 * * * date') | crontab -"


def test_the_tool_list_is_small_and_read_only(machine):
    with connected(machine) as client:
        tools = client.ask("tools/list")["tools"]
    assert len(json.dumps(tools)) < 6000
    assert all(tool["annotations"]["readOnlyHint"] for tool in tools)
    assert {"vitals_summary", "vitals_shadow", "vitals_doctor", "vitals_changes"} <= {
        t["name"] for t in tools
    }


def test_answers_match_the_command_line_and_long_ones_say_what_is_left_out(machine):
    machine.outside("echo '0 1 * * * date' | crontab -")
    with connected(machine, VITALS_ACTOR="agent") as client:
        assert client.call("vitals_summary") == machine.ok("vitals refresh").rstrip()
        assert client.call("vitals_shadow") == machine.ok("vitals shadow").rstrip()
        assert client.call("vitals_doctor", section="jobs") == machine.ok("vitals doctor jobs").rstrip()
        table = "".join(f"0 2 * * * /gone/a-job-with-quite-a-long-name-{n}\n" for n in range(300))
        machine.outside("crontab -", stdin=table.encode())
        summary, listing = client.call("vitals_summary"), client.call("vitals_shadow")
        assert len(summary) < 600 and "left out" in summary and "cron 300" in summary
        assert len(listing) < 6000 and "left out" in listing
        assert "outside vitals" in client.call("vitals_changes")
        assert "-0 1 * * * date" in client.call("vitals_changes", diff="1")
        assert "No usage" in client.call("vitals_usage")


def test_a_bad_argument_is_a_plain_error_and_the_server_goes_on(machine):
    with connected(machine) as client:
        result = client.ask("tools/call", name="vitals_doctor", arguments={"section": "soul"})
        assert result["isError"] and "choose from" in result["content"][0]["text"]
        assert "Jobs" in client.call("vitals_summary")


def test_codex_names_its_session_in_the_call(machine):
    with connected(machine, "codex-mcp-client") as client:
        client.call("vitals_summary", {"sessionId": "root", "threadId": "child"})
    assert machine.sh(APPEND, CODEX_SESSION_ID="other", CODEX_THREAD_ID="other").returncode == 126
    machine.ok(APPEND, CODEX_SESSION_ID="root", CODEX_THREAD_ID="child")


def test_a_look_after_clear_counts_for_the_new_session_only(machine):
    claude = {"CLAUDECODE": "1", "CLAUDE_PID": str(os.getpid())}
    (machine.home / ".claude/sessions").mkdir(parents=True)
    with connected(machine, "claude-code", **claude, CLAUDE_CODE_SESSION_ID="first") as client:
        (machine.home / f".claude/sessions/{os.getpid()}.json").write_text('{"sessionId": "second"}')
        client.call("vitals_shadow")
    assert machine.sh(APPEND, **claude, CLAUDE_CODE_SESSION_ID="first").returncode == 126
    machine.ok(APPEND, **claude, CLAUDE_CODE_SESSION_ID="second")


def test_a_host_known_only_by_its_client_name_is_stamped_and_nobody_else(machine):
    with connected(machine, "cursor-vscode") as client:
        client.call("vitals_summary")
    assert machine.sh(APPEND).returncode == 126
    machine.ok(APPEND, CURSOR_AGENT="1")


def test_reading_the_journal_is_not_a_look(machine):
    with connected(machine, VITALS_ACTOR="agent") as client:
        client.call("vitals_changes")
    assert machine.sh(APPEND, VITALS_ACTOR="agent").returncode == 126


def test_every_view_of_sessions_and_traces_answers(machine, tmp_path):
    subprocess.run([sys.executable, make_corpus.__file__, tmp_path / "logs", "--size", "1MB"], check=True)
    shutil.copytree(tmp_path / "logs", machine.home, dirs_exist_ok=True)
    episodes = json.loads((machine.home / "truth.json").read_text())["episodes"]
    looping = next(episode for episode in episodes if episode["kind"] == "same_failing_command")
    other = next(episode["session"] for episode in episodes if episode["session"] != looping["session"])
    machine.ok("git init -q")
    with connected(machine) as client:
        assert looping["target"] in client.call("vitals_sessions", view="loops", since="")
        assert looping["session"][:8] in client.call("vitals_sessions", since="")
        for view in ("stuck", "needs_you", "burnout"):
            assert client.call("vitals_sessions", view=view, since="")
        for view in ("errors", "grep"):
            said = client.call("vitals_trace", session=looping["session"], view=view, text="missing module")
            assert "missing module" in said
        for view in ("show", "profile", "diff"):
            said = client.call("vitals_trace", session=looping["session"], view=view, text=other)
            assert looping["session"][:8] in said and len(said) < 6000
        assert "100" in client.call("vitals_trace", view="health")


def test_check_gives_the_policy_and_the_gate_without_stamping(machine):
    with connected(machine, VITALS_ACTOR="agent") as client:
        assert len(client.ask("tools/list")["tools"]) == 8
        assert client.call("vitals_check", command="ls") == "Policy: allow"
        assert "force-push" in client.call("vitals_check", command="git push -f")
        for _ in range(2):
            assert "Gate: refuse" in client.call("vitals_check", command=APPEND)
        client.call("vitals_summary")
        assert "Gate: pass" in client.call("vitals_check", command=APPEND)


def test_budgets_reach_the_agent_and_the_summary(machine):
    machine.ok("vitals budget set --daily 5")
    with connected(machine) as client:
        assert "$5.00" in client.call("vitals_usage")
        assert "daily budget 0% used" in client.call("vitals_summary")
