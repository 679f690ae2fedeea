import pytest

from vitals_agents.inventory import readiness
from vitals_agents.inventory.model import Configured, Hook, Server, Skill
from vitals_core.inventory import Fault

TOKEN = "gh" + "p_" + "a1B2" * 9


@pytest.fixture(autouse=True)
def programs(home, monkeypatch):
    (home / "bin").mkdir()
    for name in ("docs", "npx", "node"):
        (home / "bin" / name).write_text(f"#!/bin/sh\n: > {home}/started\n")
        (home / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(home / "bin"))
    yield
    assert not (home / "started").exists()


def server(*argv, host="claude-code", transport="stdio", **fields):
    return Server(host, "docs", "user", f"/config/{host}", transport, argv, **fields)


def found(home, *servers, **fields):
    return list(readiness.findings(Configured(str(home), servers=servers, **fields)))


@pytest.mark.parametrize(
    ("entry", "statuses"),
    [
        (server("docs"), "ready ready ready"),
        (server("${HOME}/bin/docs"), "ready ready ready"),
        (server("${NOWHERE:-docs}"), "ready ready ready"),
        (server("${CLAUDE_PROJECT_DIR}/bin/docs", variables=["CLAUDE_PROJECT_DIR"]), "ready ready ready"),
        (server("./docs", cwd="bin"), "ready ready ready"),
        (server("${HOME}/bin/docs", host="codex"), "ready not-ready ready"),
        (server("gone"), "ready not-ready ready"),
        (server("node", "/gone/index.js"), "ready not-ready ready"),
        (server("docs", env={"PATH": "/gone"}), "ready not-ready ready"),
        (server("npx", "-y", "docs"), "ready unknown ready"),
        (server("/bin/sh", "-c", "exec $PROGRAM"), "ready unknown ready"),
        (server("~/bin/docs"), "ready unknown ready"),
        (server("node", "${ROOT}/index.js", variables=["ROOT"]), "ready unknown not-ready"),
        (server("docs", cwd="/gone"), "ready ready not-ready"),
        (server(transport="sse", url="https://a.example"), "ready unknown ready"),
        (server(transport="sse", url="https://a.example", host="codex"), "not-ready unknown ready"),
        (server(transport="http", url="a.example"), "not-ready unknown ready"),
        (server(flaw="args is not a list"), "not-ready unknown unknown"),
    ],
)
def test_three_verdicts_and_only_not_ready_fails(home, entry, statuses):
    (finding,) = found(home, entry)
    assert [
        finding.data[key] for key in ("configuration", "installation", "prerequisites")
    ] == statuses.split()
    assert (finding.data["host"], finding.data["name"]) == (entry.host, "docs")
    assert (finding.severity != "info") == bool(finding.fix) == ("not-ready" in statuses)


def test_npx_proves_only_the_launcher(home):
    assert "finding npx proves only the launcher" in found(home, server("npx", "docs"))[0].message


def test_a_dotenv_file_is_never_loaded(home, monkeypatch):
    (home / ".env").write_text("DOCS_TOKEN=x\n")
    entries = [server("docs", host=host, variables=["DOCS_TOKEN"]) for host in ("claude-code", "gemini")]
    claude, gemini = found(home, *entries)
    assert (claude.data["status"], gemini.data["status"]) == ("not-ready", "unknown")
    assert claude.fix.endswith("export DOCS_TOKEN")
    monkeypatch.setenv("DOCS_TOKEN", "x")
    (both,) = found(home, *entries)
    assert (both.data["status"], both.data["hosts"]) == ("ready", ["claude-code", "gemini"])


def test_no_value_reaches_a_finding(home, monkeypatch):
    monkeypatch.setenv("DOCS_TOKEN", "hunter-one")
    findings = found(
        home,
        server("node", "/gone/${DOCS_TOKEN}.js"),
        server("node", f"/gone/{TOKEN}.js"),
        server("gone\x1b", "--password", "hunter-two", env={"PATH": "/hunter-three", "A": "hunter-four"}),
        server(transport="http", url="hunter-five", headers={"A": "hunter-six"}),
    )
    assert len(findings) == 4
    assert "hunter" not in repr(findings) and TOKEN not in repr(findings)
    assert all((finding.message + finding.fix).isprintable() for finding in findings)


def test_each_fault_flaw_and_dead_hook_is_one_finding(home):
    dead = Hook("claude-code", "Stop", "project", f"{home}/settings.json", '"$CLAUDE_PROJECT_DIR"/gone.sh')
    hooks = [
        dead,
        dead._replace(host="cursor"),
        dead._replace(command="gone", active=False),
        dead._replace(command='"$CLAUDE_PROJECT_DIR"/bin/docs'),
        dead._replace(command="${CLAUDE_PLUGIN_ROOT}/run.sh"),
        dead._replace(host="cursor", level="user", command="./docs", path=f"{home}/bin/hooks.json"),
    ]
    skill = Skill("pdf", "user", "/s/SKILL.md", ["codex", "pi"], flaw="it has no description")
    findings = found(home, faults=[Fault("/a b", "bad JSON")] * 2, skills=[skill], hooks=hooks)
    assert [finding.severity for finding in findings] == ["warning"] * 3
    assert [finding.fix.split(" ", 1)[1] for finding in findings] == [
        "'/a b'",
        "/s/SKILL.md",
        "~/settings.json",
    ]
    assert "gone.sh" in findings[2].message


def test_inactive_servers_are_not_judged(home):
    assert found(home, server("gone", active=False)) == []


def test_claude_code_may_take_a_variable_from_its_settings(home):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text('{"env": {"DOCS_TOKEN": "x"}}')
    findings = found(home, *(server("docs", host=h, variables=["DOCS_TOKEN"]) for h in ("claude-code", "pi")))
    assert {f.data["host"]: f.data["status"] for f in findings} == {"claude-code": "ready", "pi": "not-ready"}
