import subprocess

import pytest

from vitals_agents.hosts import HOSTS
from vitals_agents.inventory import drift
from vitals_agents.inventory.model import Configured, Server, Skill
from vitals_core.inventory import Fault

TOKEN = "gh" + "p_" + "a1B2" * 9
BOTH = ("claude-code", "codex")


def server(host, target, name="docs", **fields):
    form = (
        {"transport": "http", "url": target}
        if isinstance(target, str)
        else {"transport": "stdio", "argv": target}
    )
    return Server(host, name, "user", f"/config/{host}", **form, **fields)


def found(home, *servers, hosts=BOTH, skills=()):
    return list(drift.findings(Configured(str(home), hosts, servers, skills)))


def pair(home, first, second):
    return found(home, server("claude-code", first), server("codex", second))


@pytest.mark.parametrize(
    ("first", "second", "what"),
    [
        (["npx", "-y", "@a/docs@1.2.0"], ["npx", "-y", "@a/docs@2.0.0"], "version"),
        (["uvx", "docs==1.2"], ["uvx", "docs"], "version"),
        (["docker", "run", "a/docs:1"], ["docker", "run", "a/docs:latest"], "version"),
        (["npx", "docs"], ["uvx", "docs"], "command"),
        (["docs", "--read-only"], ["docs"], "command"),
        (["docs"], "https://a.example/mcp", "command"),
        ("https://a.example/mcp", "https://b.example/mcp", "URL"),
    ],
)
def test_one_name_for_two_things_is_a_warning(home, first, second, what):
    (finding,) = pair(home, first, second)
    assert (finding.severity, finding.data["differs"]) == ("warning", what)
    assert "/config/codex" in finding.fix


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["npx", "-y", "docs@latest"], ["/opt/node/bin/npx", "docs"]),
        (["docs", "~/notes"], ["docs", "${HOME}/notes"]),
        (["docs", "--token", "${DOCS_TOKEN}"], ["docs", "--token", TOKEN]),
        (["docs", "${ROOT}"], ["docs", "{env:ROOT}"]),
        ("https://A.example:443/mcp/", "https://a.example/mcp"),
        ("https://a.example/?api_key=one", "https://a.example/?api_key=${DOCS_KEY}"),
    ],
)
def test_another_spelling_or_key_is_not_drift(home, first, second):
    assert pair(home, first, second) == []


def test_a_program_is_the_same_by_name_path_or_link(home, monkeypatch):
    (home / "docs").touch(0o755)
    (home / "link").symlink_to("docs")
    monkeypatch.setenv("PATH", str(home))
    for spelling in (f"{home}/docs", "~/link", "./docs"):
        assert pair(home, ["docs"], [spelling]) == []


def test_two_venvs_differ_though_they_link_to_one_python(home):
    for name in "ab":
        (home / name / "bin").mkdir(parents=True)
        (home / name / "pyvenv.cfg").touch()
        (home / name / "bin/python").symlink_to("/bin/sh")
    assert [f.severity for f in pair(home, ["~/a/bin/python"], ["~/b/bin/python"])] == ["warning"]


def test_a_long_command_shows_its_difference_and_no_secret(home):
    start = ["docs", "--password", "two words", TOKEN, "x" * 200]
    (finding,) = pair(home, [*start, "left\x1b"], [*start, "right"])
    assert "left" in finding.message and "right" in finding.message
    (short,) = pair(home, start[:4], ["other"])
    assert not any(text in finding.message + short.message for text in (TOKEN, "two words", "\x1b"))


def test_lacking_a_server_is_information_with_a_way_to_add_it(home):
    (finding,) = found(home, server("claude-code", ["docs", "a b"]))
    assert (finding.severity, finding.fix) == ("info", "codex mcp add docs -- docs 'a b'")
    (finding,) = found(home, server("claude-code", ["docs", "--token", TOKEN]))
    assert finding.fix == "vitals shadow docs"


def test_a_switched_off_entry_is_not_compared(home):
    (finding,) = found(home, server("claude-code", ["a"]), server("codex", ["b"], active=False))
    assert (finding.severity, finding.message) == (
        "info",
        "server docs is in claude-code; switched off in codex",
    )


def test_ten_hosts_give_one_line_for_each_server(home):
    hosts = [host.name for host in HOSTS]
    servers = [server(host, [host], f"s{number}") for host in hosts for number in range(30)]
    assert len(found(home, *servers, hosts=hosts)) == 30


@pytest.mark.parametrize(("version", "what"), [("1", "content"), ("2", "version")])
def test_skills_that_differ(home, version, what):
    first = Skill("pdf", "user", "/a/SKILL.md", ["claude-code"], version="1", digest="a")
    second = Skill("pdf", "user", "/b/SKILL.md", ["codex"], version=version, digest="b")
    (finding,) = found(home, skills=[first, second])
    assert (finding.severity, finding.data["differs"]) == ("warning", what)
    assert finding.fix == "diff /a/SKILL.md /b/SKILL.md"
    assert found(home, skills=[first, second._replace(digest="a")]) == []
    assert found(home, skills=[first, second._replace(level="project", hosts=BOTH)]) == []


def test_skills_that_the_same_hosts_lack_share_a_line_whose_fix_works(home):
    skills = [
        Skill(name, "user", f"{home}/.claude/skills/{name}/SKILL.md", ["claude-code"])
        for name in ("a b", "c")
    ]
    (home / ".claude/skills/a b").mkdir(parents=True)
    (finding,) = found(home, skills=skills)
    assert (finding.severity, finding.data["names"]) == ("info", ["a b", "c"])
    subprocess.run(finding.fix, shell=True, check=True)
    assert (home / ".agents/skills/a b").is_dir()


def test_a_key_in_a_path_or_repeated_from_env_stays_hidden(home):
    (finding,) = found(
        home,
        server("claude-code", "https://a.example/s/" + "Zm9v" * 6 + "/mcp"),
        server("codex", ["docs", "hunter2"], env={"DB_PASSWORD": "hunter2"}),
    )
    assert "a.example/s/***/mcp" in finding.message and "docs ***" in finding.message


def test_a_host_whose_file_cannot_be_read_is_not_said_to_lack_a_server(home):
    faults = [Fault(f"{home}/.codex/config.toml", "bad TOML")]
    assert not list(
        drift.findings(Configured(str(home), BOTH, [server("claude-code", ["a"])], faults=faults))
    )
