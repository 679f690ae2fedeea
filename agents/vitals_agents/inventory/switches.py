"""What single hosts keep apart from their entries: the projects they know, and what is switched off."""

import os
from collections.abc import Iterator
from functools import cached_property

from vitals_agents.hosts import Host, by_name
from vitals_agents.inventory.documents import Documents, Table, is_passable, strings, table, text


class Switches:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents

    def projects(self) -> list[str]:
        return sorted({*self._claude_projects, *self._codex_projects})

    def private_servers(self, host: Host, project: str) -> Iterator[tuple[str, Table]]:
        """The file and entries of the servers that the user's own config keeps for one project."""
        if host.name == "claude-code":
            path = str(host.locate(host.servers[0].path))
            for settings in self._claude_projects.get(project, ()):
                yield path, self._documents.section(path, settings, "mcpServers")

    def reads_project(self, host: Host, project: str) -> bool:
        if host.name != "codex":
            return True
        return any(each.get("trust_level") == "trusted" for each in self._codex_projects.get(project, ()))

    def servers_off(self, host: Host, project: str, names: set[str], shared: set[str]) -> set[str]:
        """Which of `names` are off in a project. `shared` are those that the project's own file defines."""
        off: set[str] = set()
        if host.name == "claude-code":
            for settings in (*self._claude_projects.get(project, ()), *self._settings(host, project)):
                off.update(strings(settings.get("disabledMcpServers")))
                off.update(shared.intersection(strings(settings.get("disabledMcpjsonServers"))))
        elif host.name in ("gemini", "qwen"):
            for settings in self._settings(host, project):
                off.update(strings(table(settings, "mcp").get("excluded")))
                if allowed := strings(table(settings, "mcp").get("allowed")):
                    off.update(names.difference(allowed))
            toggles = self._documents.read(host, str(host.folder() / "mcp-server-enablement.json"), "json")
            off.update(name for name in names if table(toggles, name.lower()).get("enabled") is False)
        return off

    def hooks_off(self, host: Host, project: str) -> bool:
        if host.name not in ("claude-code", "gemini", "qwen"):
            return False
        off = False
        for settings in self._settings(host, project):
            enabled = table(settings, "hooksConfig").get("enabled")
            off = settings.get("disableAllHooks", off if enabled is None else not enabled) is True
        return off

    def skills_off(self, host: Host) -> set[str]:
        """The real paths of their SKILL.md files."""
        rules = table(self._user_config(host), "skills").get("config") if host.name == "codex" else None
        off = (
            [rule for rule in map(table, rules) if rule.get("enabled") is False]
            if isinstance(rules, list)
            else []
        )
        paths = (text(rule.get("path")).removesuffix("/SKILL.md") for rule in off)
        return {os.path.realpath(os.path.join(path, "SKILL.md")) for path in paths if _is_path(path)}

    @cached_property
    def _claude_projects(self) -> dict[str, list[Table]]:
        return self._projects_of(by_name("claude-code"))

    @cached_property
    def _codex_projects(self) -> dict[str, list[Table]]:
        return self._projects_of(by_name("codex"))

    def _projects_of(self, host: Host) -> dict[str, list[Table]]:
        """By real path, which several of the host's keys can share."""
        projects: dict[str, list[Table]] = {}
        for path, settings in table(self._user_config(host), "projects").items():
            if _is_path(path):
                projects.setdefault(os.path.realpath(path), []).append(table(settings))
        return projects

    def _user_config(self, host: Host) -> Table:
        place = host.servers[0]
        return self._documents.read(host, str(host.locate(place.path)), place.syntax)

    def _settings(self, host: Host, project: str) -> list[Table]:
        """These hosts' settings are the files that hold their hooks."""
        return [
            self._documents.read(host, str(host.locate(at.path, project)), at.syntax) for at in host.hooks
        ]


def _is_path(value: str) -> bool:
    return os.path.isabs(value) and is_passable(value)
