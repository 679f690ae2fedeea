import pytest

from vitals_agents.hosts import HOSTS, by_name
from vitals_agents.hosts.markers import MARKERS


def test_imitators_are_tested_before_the_hosts_they_imitate():
    order = [markers.host for markers in MARKERS]
    assert order.index("qwen") < order.index("gemini")
    assert order[-1] == "claude-code"
    assert len(set(order)) == len(HOSTS)


@pytest.mark.parametrize(
    ("name", "default", "variable", "moved"),
    [
        ("claude-code", ".claude", "CLAUDE_CONFIG_DIR", ""),
        ("codex", ".codex", "CODEX_HOME", ""),
        ("gemini", ".gemini", "GEMINI_CLI_HOME", ".gemini"),
        ("qwen", ".qwen", "QWEN_HOME", ""),
        ("opencode", ".config/opencode", "XDG_CONFIG_HOME", "opencode"),
        ("pi", ".pi/agent", "PI_CODING_AGENT_DIR", ""),
        ("copilot", ".copilot", "COPILOT_HOME", ""),
        ("kimi", ".kimi-code", "KIMI_CODE_HOME", ""),
        ("grok", ".grok", "GROK_HOME", ""),
    ],
)
def test_a_variable_moves_the_folder(home, monkeypatch, name, default, variable, moved):
    monkeypatch.setenv(variable, "")
    assert by_name(name).folder() == home / default
    monkeypatch.setenv(variable, str(home / "elsewhere"))
    assert by_name(name).folder() == home / "elsewhere" / moved


def test_a_folder_a_server_file_or_a_program_shows_an_installation(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    assert not any(host.is_installed() for host in HOSTS)
    (home / ".claude.json").touch()
    (home / ".codex").mkdir()
    (home / "qwen").touch(0o755)
    (home / "gemini").mkdir()
    assert [host.name for host in HOSTS if host.is_installed()] == ["claude-code", "codex", "qwen"]


@pytest.mark.parametrize("host", HOSTS, ids=lambda host: host.name)
def test_the_first_places_are_the_hosts_own_at_user_level(home, host):
    for places in (host.servers, host.skills, host.hooks):
        assert not places[0].borrowed
        assert host.locate(places[0].path, "/project").is_relative_to(home)
