"""Whether each active server could start, and which of the hosts' files, skills and hooks are broken."""

import os
from collections.abc import Iterator, Sequence

from vitals_agents.inventory.checks import Checks, checked
from vitals_agents.inventory.launch import active_servers
from vitals_agents.inventory.model import Configured, Hook, Server
from vitals_agents.inventory.runnable import check_hook
from vitals_agents.inventory.wording import about_a_host, distinct, edit, grouped, listed, typeable, typed
from vitals_core.inventory import Finding, Severity
from vitals_core.paths import tilde
from vitals_core.redact import labelled, shown

_WORST_FIRST = ("not-ready", "unknown", "ready")


def findings(configured: Configured) -> Iterator[Finding]:
    for fault in dict.fromkeys(configured.faults):
        message = shown(f"{tilde(fault.path)} cannot be read: {fault.cause}")
        is_dangling = os.path.islink(fault.path) and not os.path.exists(fault.path)
        fix = f"rm {typed(fault.path)}" if is_dangling else edit(fault.path)
        yield Finding("readiness", "warning", message, fix, {"path": shown(fault.path)})
    for skill in configured.skills:
        if skill.flaw:
            data = {"kind": "skill", "name": shown(skill.name), "hosts": list(skill.hosts)}
            message = f"skill {labelled(shown(skill.name), shown(skill.flaw))}"
            yield Finding("readiness", "warning", message, edit(skill.path), data)
    yield from _dead_hooks(configured.hooks, configured.project)
    yield from _servers(configured)


def _dead_hooks(hooks: Sequence[Hook], project: str) -> Iterator[Finding]:
    for group in grouped((hook for hook in hooks if hook.active), lambda hook: hook.command).values():
        errors = {
            hook: [p for p in check_hook(hook, project).problems if p.severity == "error"] for hook in group
        }
        if not (dead := [hook for hook in errors if errors[hook]]):
            continue
        problem = errors[dead[0]][0]
        hosts, events = distinct(hook.host for hook in dead), distinct(hook.event for hook in dead)
        message = f"hook {listed(events)} ({listed(hosts)}) cannot run: {about_a_host(problem.message)}"
        fix = typeable(shown(problem.fix)) or edit(*(hook.path for hook in dead))
        data = {"kind": "hook", "name": listed(events), "hosts": hosts, "status": "not-ready"}
        yield Finding("readiness", "warning", message, fix, data)


def _servers(configured: Configured) -> Iterator[Finding]:
    """Hosts that give a server the same verdicts share a line."""
    groups = grouped(active_servers(configured), lambda s: (s.name, checked(s, configured.project)))
    for name, checks in sorted(groups, key=lambda key: (_WORST_FIRST.index(key[1].status), key[0])):
        yield _server_finding(groups[name, checks], checks)


def _server_finding(servers: Sequence[Server], checks: Checks) -> Finding:
    name, hosts = shown(servers[0].name), distinct(server.host for server in servers)
    by_topic = dict(zip(checks._fields, checks, strict=True))
    reasons = [
        f"{topic}: {v.reason}" for topic, v in by_topic.items() if v.status == checks.status and v.reason
    ]
    message = f"server {name} ({listed(hosts)}): {checks.status}" + (
        f" ({'; '.join(reasons)})" if reasons else ""
    )
    fixes = distinct(v.fix or edit(*(s.path for s in servers)) for v in checks if v.status == "not-ready")
    severity: Severity = "info"
    if fixes:
        # A variable may be set wherever the host is started, so its absence here is less certain.
        severity = (
            "error" if "not-ready" in (checks.configuration.status, checks.installation.status) else "warning"
        )
    data = {
        "kind": "server",
        "name": name,
        "host": ", ".join(hosts),
        "hosts": hosts,
        "status": checks.status,
        **{topic: verdict.status for topic, verdict in by_topic.items()},
    }
    return Finding("readiness", severity, message, "; ".join(fixes), data)
