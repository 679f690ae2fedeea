import pytest

from vitals_core.processes import Process
from vitals_gatekeeper.gate import stamps
from vitals_gatekeeper.gate.callers import identify

CLAUDE = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "c1"}


def who(env, *ancestors, terminal=False, start=1.0):
    """`ancestors` are program names, nearest first, with pids from 101."""
    lineage = [Process(100 + n, start, 101 + n, name) for n, name in enumerate(["python", *ancestors])]
    return identify(env, lineage, {process.pid: process.name for process in lineage[1:]}, terminal)


@pytest.mark.parametrize(
    ("variable", "host"),
    [
        ("CLAUDE_CODE_SESSION_ID", "claude-code"),
        ("CODEX_SESSION_ID", "codex"),
        ("CODEX_THREAD_ID", "codex"),
        ("PI_SESSION_ID", "pi"),
        ("QWEN_CODE_SESSION_ID", "qwen"),
        ("COPILOT_AGENT_SESSION_ID", "copilot"),
        ("GROK_SESSION_ID", "grok"),
    ],
)
def test_each_session_is_its_own_caller(variable, host):
    one, other = who({variable: "1"}, "sh"), who({variable: "2"}, "sh")
    assert (one.kind, one.actor.host, one.actor.session) == ("agent", host, "1")
    assert one.actor.key != other.actor.key


def test_subagents_share_their_root_session():
    assert len({who({"CODEX_SESSION_ID": "root", "CODEX_THREAD_ID": id}).actor for id in "ab"}) == 1


def test_a_host_with_no_session_is_known_by_pid_and_start():
    key = who({}, "sh", "gemini").actor.key
    assert key == who({"GEMINI_CLI": "1"}, "bash", "gemini").actor.key
    assert key != who({}, "sh", "gemini", start=2.0).actor.key
    assert key != who({}, "sh", "sh", "gemini").actor.key


@pytest.mark.parametrize(
    ("env", "ancestors", "host"),
    [
        ({"CODEX_SESSION_ID": "x"}, ("sh", "codex", "sh", "claude"), "codex"),
        ({"CODEX_SESSION_ID": "x"}, ("sh", "claude", "sh", "codex"), "claude-code"),
        ({"CODEX_SESSION_ID": "x"}, ("sh", "bwrap"), "codex"),
        ({"GEMINI_CLI": "1"}, ("sh", "gemini", "sh", "claude"), "gemini"),
        ({"GEMINI_CLI": "1", "CLAUDE_PID": "7"}, ("sh", "gemini", "tmux"), "gemini"),
        ({"CLAUDE_PID": "102"}, ("sh", "2.1.0", "gemini"), "claude-code"),
    ],
)
def test_the_innermost_host_is_the_caller(env, ancestors, host):
    assert who(CLAUDE | env, *ancestors).actor.host == host


def test_vitals_actor_overrides_the_session():
    named = {"VITALS_ACTOR": "ann"}
    assert who(CLAUDE | named, "claude").actor.key == who(named).actor.key != who(CLAUDE).actor.key
    assert who(named, terminal=True).kind == "agent"
    assert who({"VITALS_ACTOR": " "}).kind == "person"
    assert "\x1b" not in who({"VITALS_ACTOR": "a\x1b[2J"}).actor.label


def test_unknown_agents_are_told_apart_by_name():
    assert who({"AI_AGENT": "a"}).actor.key != who({"AI_AGENT": "b"}).actor.key


@pytest.mark.parametrize(
    ("env", "ancestors", "terminal", "kind"),
    [
        ({}, ("sh", "cron"), False, "job"),
        ({"INVOCATION_ID": "1"}, ("systemd",), False, "job"),
        ({"XPC_SERVICE_NAME": "org.example.backup"}, ("launchd",), False, "job"),
        ({}, ("sh", "systemd"), False, "person"),
        ({"XPC_SERVICE_NAME": "0"}, ("launchd",), False, "person"),
        ({"XPC_SERVICE_NAME": "application.com.example.editor"}, ("launchd",), False, "person"),
        ({"INVOCATION_ID": "1"}, ("bash", "systemd"), True, "person"),
        ({"INVOCATION_ID": "1", "SSH_CONNECTION": "x"}, ("sshd",), False, "person"),
        ({"INVOCATION_ID": "1", **CLAUDE}, ("sh",), False, "agent"),
        ({}, ("sh", "codex", "cron"), False, "agent"),
    ],
)
def test_a_job_needs_positive_evidence_and_no_sign_of_an_agent(env, ancestors, terminal, kind):
    assert who(env, *ancestors, terminal=terminal).kind == kind


def test_a_look_by_an_mcp_server_with_no_variables_counts_for_its_hosts_shell_alone():
    stamps.write(who({}, "sh", "codex"), stamps.Stamp(at=5.0))
    assert stamps.read(who({"CODEX_SESSION_ID": "x"}, "sh", "codex")).at == 5.0
    assert stamps.read(who({"CODEX_SESSION_ID": "y"}, "sh", "codex", start=2.0)).at is None
