import json
import os

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from vitals_agents.inventory import configured, items
from vitals_agents.inventory.skills import front_matter

SECRET = "plain" + "-looking-" + "value"
SH = {"command": "/bin/sh"}
TOML = '[mcp_servers.a]\ncommand = "/bin/sh"\n'


@pytest.fixture(autouse=True)
def put(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home / "bin"))
    (home / "work/.git").mkdir(parents=True)

    def write(path, content=""):
        file = home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))
        return file

    return write


@pytest.fixture
def look(home):
    return lambda folder="work": configured(str(home / folder))


def servers(**entries):
    return {"mcpServers": entries}


def nested(command):
    return {
        "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]}
    }


def test_one_server_in_all_ten_hosts_is_one_item(put, look):
    for path in (
        ".claude.json",
        ".gemini/settings.json",
        ".qwen/settings.json",
        ".pi/agent/mcp.json",
        ".copilot/mcp-config.json",
        ".cursor/mcp.json",
        ".kimi-code/mcp.json",
    ):
        put(path, servers(a=SH))
    put(".codex/config.toml", TOML)
    put(".grok/config.toml", TOML)
    put(".config/opencode/opencode.jsonc", {"mcp": {"a": {"type": "local", "command": ["/bin/sh"]}}})
    [item], faults = items(look())
    assert (len(item.hosts), item.command, list(item.problems), faults) == (10, "/bin/sh", [], [])
    assert "claude mcp remove -s user a; codex mcp remove a" in item.removal
    assert "delete a from the servers in ~/.cursor/mcp.json" in item.removal


def test_comments_pass_only_where_the_host_accepts_them(put, look):
    source = '\ufeff{\r\n// it\'s "x\r\n"mcpServers": {"a": {"url": "https://h/*,]*/", /* b */},},\r\n}'
    put(".config/opencode/opencode.json", source.replace("mcpServers", "mcp"))
    strict = put(".pi/agent/mcp.json", source)
    no_commas = put(".gemini/settings.json", source)
    put(".qwen/settings.json", source.replace("},", "}").replace('/",', '/"'))
    found = look()
    assert {s.host: s.active for s in found.servers} == {
        "opencode": True,
        "qwen": True,
        "gemini": False,
        "pi": False,
    }
    assert {server.url for server in found.servers} == {"https://h/*,]*/"}
    assert found.faults == [
        (str(no_commas), "line 3: Gemini CLI accepts no trailing commas in this file"),
        (str(strict), "line 2: pi accepts no comments in this file"),
    ]


@pytest.mark.parametrize("path", [".gemini/settings.json", ".codex/config.toml", ".claude/skills/s/SKILL.md"])
@pytest.mark.parametrize(
    "spoil",
    [
        os.mkfifo,
        os.mkdir,
        lambda p: p.symlink_to(p),
        lambda p: p.symlink_to("gone"),
        lambda p: (p.touch(), os.truncate(p, 65 << 20)),
    ],
)
def test_an_unreadable_file_is_one_fault(put, look, path, spoil):
    put(".claude.json", servers(a=SH))
    file = put(path)
    file.unlink()
    spoil(file)
    found = look()
    assert [fault.path for fault in found.faults] == [str(file)]
    assert [server.name for server in found.servers] == ["a"]


@pytest.mark.parametrize("path", [".gemini/settings.json", ".codex/config.toml"])
@pytest.mark.parametrize(
    "content", [f"{SECRET}==", f"[{SECRET}]\n[{SECRET}]", "[" * 9999, "[1,2]", '"\\' * 9999]
)
def test_a_malformed_file_is_never_quoted(put, look, path, content):
    put(path, content)
    [fault] = look().faults
    assert SECRET not in fault.cause


@pytest.mark.parametrize(
    "entry",
    [None, "x", {}, {"command": ["a"]}, {**SH, "args": "a"}, {**SH, "env": ["a"]}, {"type": "http", **SH}],
)
def test_a_bad_entry_is_a_flaw_and_the_next_is_listed(put, look, entry):
    put(".claude.json", servers(bad=entry, good=SH))
    assert [(item.name, len(item.problems)) for item in items(look()).items] == [("bad", 1), ("good", 0)]


def test_the_private_entry_beats_the_projects_which_beats_the_users(home, put, look):
    private = {**servers(a={"command": "private"}), "disabledMcpServers": ["b"]}
    put(".claude.json", {**servers(a={"command": "user"}, b=SH), "projects": {str(home / "work"): private}})
    put("work/.mcp.json", servers(a={"command": "shared"}))
    put("work/src/x")
    found = look("work/src")
    assert [server.argv for server in found.servers if server.active] == [["private"]]
    assert [item.removal.split()[4] for item in items(found).items] == ["user", "user", "project", "local"]


def test_other_projects_are_listed_and_codex_needs_trust(home, put, look):
    put(".codex/config.toml", f'[projects."{home}/other"]\ntrust_level = "trusted"\n')
    put(".claude.json", {"projects": {f"{home}/gone": servers(a=SH), "/a\0b": {}, "/\ud800": 1}})
    put("other/.codex/config.toml", TOML)
    put("work/.codex/config.toml", TOML)
    found = {os.path.basename(server.project): server.active for server in look().servers}
    assert found == {"gone": False, "other": True, "work": False}


def test_a_project_can_switch_off_the_users_server(put, look):
    put(".pi/agent/mcp.json", servers(a=SH))
    put("work/.pi/mcp.json", servers(a={"enabled": False}))
    assert [(s.argv, s.active, s.flaw) for s in look().servers] == [(["/bin/sh"], False, "")] * 2


def test_in_the_home_folder_nothing_counts_twice(put, look):
    put(".gemini/settings.json", servers(a=SH) | nested("true"))
    put(".gemini/skills/s/SKILL.md")
    assert [item.scope for item in items(look("")).items] == ["user"] * 3


def test_references_follow_each_hosts_syntax(put, look):
    entry = {**SH, "args": ["${A}", "$B", "${C:-c}", "${env:D}"]}
    for path in (".claude.json", ".gemini/settings.json", ".cursor/mcp.json"):
        put(path, servers(a=entry))
    put(".codex/config.toml", '[mcp_servers.a]\nurl = "https://h/${A}"\nbearer_token_env_var = "E"')
    put(".config/opencode/opencode.json", {"mcp": {"a": {"command": ["x", "{env:F}", "${A}"]}}})
    found = {server.host: "".join(server.variables) for server in look().servers}
    assert found == {"claude-code": "A", "gemini": "AB", "cursor": "D", "codex": "E", "opencode": "F"}


def test_env_and_header_values_reach_no_item(put, look):
    local = {
        "command": f"/gone/{SECRET}",
        "args": ["pkg@1.2", "--password", "hunter2"],
        "env": {"X": SECRET, "DEBUG": "1"},
    }
    remote = {"type": "http", "url": f"https://h/{SECRET}/mcp", "headers": {"X": f"Bearer {SECRET}"}}
    put(".claude.json", servers(local=local, remote=remote))
    found = items(look()).items
    assert [item.command for item in found] == ["/gone/*** pkg@1.2 --password ***", "https://h/***/mcp"]
    assert found[0].problems
    assert SECRET not in repr(found)


@pytest.mark.parametrize(
    ("script", "level", "broken"),
    [
        ("${HOME}/gone.sh", "user", True),
        ("${HOME}/there.sh", "user", False),
        ("${ELSEWHERE}/gone.sh", "user", False),
        ("./gone.sh", "user", False),
        ("./gone.sh", "project", True),
        ("${CLAUDE_PROJECT_DIR}/gone.sh", "user", False),
        ("${CLAUDE_PROJECT_DIR}/gone.sh", "project", True),
    ],
)
def test_only_a_script_that_is_certainly_missing_is_a_problem(put, look, script, level, broken):
    put("there.sh")
    put(".claude/settings.json", {})
    put(".claude.json" if level == "user" else "work/.mcp.json", servers(a={**SH, "args": [script]}))
    put(
        ".claude/settings.json" if level == "user" else "work/.claude/settings.json",
        nested(f"/bin/sh {script}"),
    )
    assert [bool(item.problems) for item in items(look()).items] == [broken, broken]


def test_hooks_of_every_shape(put, look):
    put(".claude/settings.json", nested("nested"))
    put(".grok/config.toml")
    put(".codex/config.toml", '[hooks.state."x"]\ntrusted_hash = "y"')
    put(".copilot/hooks/x.json", {"hooks": {"preToolUse": [{"type": "command", "bash": "flat"}]}})
    put(".kimi-code/config.toml", '[[hooks]]\nevent = "Stop"\ncommand = "listed"')
    put(".pi/agent/extensions/guard.ts")
    found = items(look())
    assert not found.faults
    assert {(item.name, item.command, *item.hosts) for item in found.items} == {
        ("PreToolUse Bash", "nested", "claude-code", "grok"),
        ("preToolUse", "flat", "copilot"),
        ("Stop", "listed", "kimi"),
        ("guard.ts", None, "pi"),
    }


def test_linked_skills_and_instructions_count_once(home, put, look):
    skill = put(
        ".claude/skills/s/SKILL.md", "\ufeff---\r\nname: tidy\r\ndescription: Tidies\r\n---\r\nText\r\n"
    )
    put(".codex/skills/copy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nText\n")
    (home / ".codex/skills/link").symlink_to(skill.parent)
    (home / "work/CLAUDE.md").symlink_to(put("work/AGENTS.md", "abc"))
    found = look()
    assert [(s.name, s.hosts) for s in found.skills] == [
        ("tidy", ["claude-code", "codex"]),
        ("tidy", ["codex"]),
    ]
    assert found.skills[0].digest == found.skills[1].digest
    assert [(each.hosts, each.size) for each in found.instructions] == [(("claude-code", "codex"), 3)]


@pytest.mark.parametrize(
    "written",
    ["It's a: b # note", '"It\'s a: b"', "'It''s a: b'", ">-\n  It's\n\n  a: b", "\n  It's\n  a: b"],
)
def test_front_matter_as_people_write_it(written):
    fields = front_matter(f'---\ndescription: {written}\nmetadata:\n  version: "1.0"\n---\nname: body')
    assert (fields["description"], fields["version"], fields.get("name")) == ("It's a: b", "1.0", None)


def test_masking_a_value_does_not_uncover_another_secret(put, look):
    args = ["--password", "hunter2", "--password=hunter2", "pg://me:pw@inner/db"]
    put(".claude.json", servers(a={**SH, "args": args, "env": {"AUTH": "password", "DB": args[-1]}}))
    assert items(look()).items[0].command == "/bin/sh --*** *** *** ***"


ODD = st.sampled_from(["", "sh", "a\0b", "/a\0b", "/\ud800", "~\0", "${", "x" * 5000, 1, None, True])
VALUES = ODD | st.lists(ODD, max_size=2) | st.dictionaries(st.sampled_from(["PATH", "A"]), ODD)
KEYS = st.sampled_from(["args", "cwd", "env", "url", "type", "headers", "hooks", "matcher"])


@example("/\ud800", {})
@example("sh", {"cwd": "~\0"})
@given(ODD, st.dictionaries(KEYS, VALUES, max_size=3))
def test_no_entry_hides_its_neighbour(put, look, command, fields):
    entry = {"command": command, **fields}
    put(".gemini/settings.json", servers(odd=entry, good=SH) | {"hooks": {"Stop": [entry]}})
    assert [item.name for item in items(look()).items][:2] == ["odd", "good"]
