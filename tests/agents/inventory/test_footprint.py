import pytest

from vitals_agents.inventory import footprint
from vitals_agents.inventory.model import Configured, Hook, Instructions, Server, Skill

HOSTS = ["codex"]


def server(name, *argv, level="user", **fields):
    return Server("codex", name, level, "/config", "stdio", argv or ["run"], **fields)


def unrelated(project, **fields):
    findings = list(footprint.findings(Configured(str(project), HOSTS, **fields)))
    assert {finding.severity for finding in findings} == {"info"}
    return [name for finding in findings if finding.data.get("unrelated") for name in finding.data["names"]]


def test_each_active_thing_is_counted_once(home):
    (home / "link.md").symlink_to("AGENTS.md")
    hook = Hook("codex", "Stop", "user", "/a", "say done")
    configured = Configured(
        str(home),
        HOSTS,
        [
            server("a"),
            server("a", active=False),
            server("b", active=False),
            server("c", project="/elsewhere"),
        ],
        [Skill("s", "project", "/p", HOSTS, size=30), Skill("s", "user", "/u", HOSTS, size=500)],
        [hook, hook._replace(path="/b"), hook._replace(event="Start", active=False)],
        [Instructions("user", str(home / name), HOSTS, 12_000) for name in ("AGENTS.md", "link.md")],
    )
    summary = next(footprint.findings(configured))
    assert summary.message == "codex: 1 server, 1 skill (30 bytes), 1 hook, 1 instruction file (12 kB)"


def test_a_size_that_cannot_be_read_is_not_counted_as_zero(home):
    files = [Instructions("user", "/a", HOSTS, 10), Instructions("user", "/b", HOSTS)]
    (summary,) = footprint.findings(Configured(str(home), HOSTS, instructions=files))
    assert "at least 10 bytes" in summary.message
    assert summary.data["instruction_bytes"] is None


@pytest.mark.parametrize(
    ("entry", "cost"),
    [
        (server("github"), "unknown"),
        (server("a", tools=["*"]), "unknown"),
        (server("a", tools=list("abcdef")), "medium"),
        (server("a", tools=list("abcdefghijklmnop")), "high"),
        (server("a", "npx", "@playwright/mcp@latest"), "high"),
        (server("a", "npx", "@playwright/mcp", tools=["browser_click"]), "low"),
        (server("a", "uvx", "mcp-server-time"), "low"),
        (server("a", "uvx", "mcp-server-timeline"), "unknown"),
    ],
)
def test_context_cost_is_a_label(home, entry, cost):
    summary, label = footprint.findings(Configured(str(home), HOSTS, [entry]))
    assert summary.data["context_cost"] == {entry.name: cost}
    assert label.message.startswith(f"context cost {cost}")


def test_only_what_names_an_absent_technology_looks_unrelated(tmp_path, home):
    project = tmp_path / "project"
    project.mkdir()
    servers = [server("unity"), server("postgres"), server("notes"), server("godot", level="project")]
    skills = [Skill(name, "user", "/s", HOSTS) for name in ("rust-review", "trust", "python-style")]
    hooks = [Hook("codex", "Stop", "user", "/h", command) for command in ("cargo fmt", "ruby notify.rb")]
    assert unrelated(project, servers=servers) == []
    (project / "pyproject.toml").write_text('dependencies = ["psycopg[binary]"]')
    assert unrelated(project, servers=servers, skills=skills, hooks=hooks) == [
        "unity",
        "rust-review",
        "cargo",
    ]
    (home / "script.py").touch()
    assert unrelated(home, servers=servers) == []
