"""The three sections, from the hosts' files to findings."""

import json
import os

import pytest

from vitals_agents.inventory import configured, drift, footprint, readiness


@pytest.fixture
def doctor(home, monkeypatch):
    (home / "bin").mkdir()
    (home / "bin/npx").write_text("#!/bin/sh\n")
    (home / "bin/npx").chmod(0o755)
    monkeypatch.setenv("PATH", str(home / "bin"))

    def run(files):
        for name, content in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(content if isinstance(content, str) else json.dumps(content))
        os.makedirs(home / "project", exist_ok=True)
        seen = configured(str(home / "project"))
        return [finding for section in (drift, readiness, footprint) for finding in section.findings(seen)]

    return run


def healthy(home):
    docs = {"command": "npx", "args": ["-y", "docs@1.0"], "env": {"DOCS": "hunter-two"}}
    skill = "---\nname: pdf\ndescription: Reads PDFs\n---\nText\n"
    return {
        ".claude.json": {
            "mcpServers": {"docs": docs, "web": {"type": "http", "url": "https://a.example/mcp"}},
            "projects": {str(home): {"mcpServers": {"docs": {"command": "for-another-project"}}}},
        },
        ".codex/config.toml": f'[mcp_servers.docs]\ncommand = "{home}/bin/npx"\nargs = ["docs@1.0"]\n',
        ".claude/skills/pdf/SKILL.md": skill,
        ".agents/skills/pdf/SKILL.md": skill.replace("\n", "\r\n"),
        "project/AGENTS.md": "Be brief.\n",
    }


def test_a_healthy_machine_has_only_information(home, doctor):
    findings = doctor(healthy(home))
    assert {finding.severity for finding in findings} == {"info"}
    messages = [finding.message for finding in findings]
    assert "server web is in claude-code; not in codex" in messages
    assert any(message.startswith("codex: 1 server, 1 skill") for message in messages)


def test_each_fault_of_a_broken_machine_is_found_once_and_has_a_fix(home, doctor):
    broken = {
        ".gemini/settings.json": {"mcpServers": {"docs": {"command": "npx", "args": ["docs@2.0"]}}},
        ".cursor/mcp.json": "{",
        "project/.claude/settings.json": {
            "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "gone"}]}]}
        },
        ".pi/agent/mcp.json": {"mcpServers": {"db": {"command": "gone", "env": {"A": "${DB_TOKEN}"}}}},
    }
    findings = doctor(healthy(home) | broken)
    failing = [finding for finding in findings if finding.severity != "info"]
    starts = [
        "server docs differs in version",
        "~/.cursor/mcp.json cannot",
        "hook Stop",
        "server db (pi): not-ready",
    ]
    assert [f.message[: len(start)] for f, start in zip(failing, starts, strict=True)] == starts
    assert all(finding.fix for finding in failing)
    assert "hunter-two" not in json.dumps(findings)
