"""Tools of different servers whose names a model could confuse."""

import difflib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from vitals_agents.findings import fingerprints
from vitals_agents.findings.fingerprints import History
from vitals_agents.findings.unused.evidence import Evidence
from vitals_agents.inventory.model import Configured
from vitals_core.inventory import Finding
from vitals_core.words import counted

_RESPELLED = 0.82
_MOST_NAMED = 6

Tools = Mapping[tuple[str, str], set[str]]
"""By host and server."""


def known_tools(configured: Configured, history: History, sessions: Sequence[Evidence]) -> Tools:
    """From calls, listings and allow-lists. A server that only logs name is kept: it may be a plugin's."""
    active = {
        (entry.host, entry.name) for entry, _ in fingerprints.entries(configured) if entry.kind == "mcp"
    }
    once = {(entry.host, entry.name) for entry in history if entry.kind == "mcp"}
    dropped = (once | {(server.host, server.name) for server in configured.servers}) - active
    tools: dict[tuple[str, str], set[str]] = defaultdict(set)
    for session in sessions:
        for name, tool in session.called | session.offered:
            tools[session.host, name].add(tool)
    for server in configured.servers:
        if server.active:
            tools[server.host, server.name].update(tool for tool in server.tools or () if "*" not in tool)
    return {key: names for key, names in tools.items() if key not in dropped}


def findings(configured: Configured, tools: Tools) -> Iterator[Finding]:
    """One for each pair of servers that a session can have together."""
    projects: dict[tuple[str, str], set[str]] = defaultdict(set)
    for entry, _ in fingerprints.entries(configured):
        if entry.kind == "mcp":
            projects[entry.host, entry.name].add(entry.project)
    words = {key: {tool: _words(tool, key[1]) for tool in sorted(names)} for key, names in tools.items()}
    for one, other in itertools.combinations(sorted(tools), 2):
        here, there = (projects.get(key, {""}) for key in (one, other))
        if one[0] != other[0] or not ("" in here | there or here & there):
            continue
        pairs = [
            (first, second)
            for first, second in itertools.product(words[one], words[other])
            if first == second or _are_near(words[one][first], words[other][second])
        ]
        if pairs:
            yield _finding(one[0], (one[1], other[1]), pairs, len(tools[one]) + len(tools[other]))
    if unknown := sorted(key for key in projects if not tools.get(key)):
        yield Finding(
            "overlap",
            "info",
            f"no log names a tool of {len(unknown):,} of {counted(len(projects), 'server')}: not compared",
            data={
                "numerator": len(unknown),
                "denominator": len(projects),
                "unobservable": [{"host": host, "server": name} for host, name in unknown],
            },
        )


def _finding(host: str, servers: tuple[str, str], pairs: Sequence[tuple[str, str]], known: int) -> Finding:
    alike = sum(len(set(side)) for side in zip(*pairs, strict=True))
    named = ", ".join(a if a == b else f"{a} ~ {b}" for a, b in pairs[:_MOST_NAMED])
    more = f" and {len(pairs) - _MOST_NAMED:,} more" if len(pairs) > _MOST_NAMED else ""
    return Finding(
        "overlap",
        "info",
        f"{host}: {' and '.join(servers)}: {alike:,} of {known:,} known tools are named alike: {named}{more}",
        "A hint from names alone. If they do the same work, keep one",
        {
            "host": host,
            "servers": list(servers),
            "tools": [{"names": [a, b], "equal": a == b} for a, b in pairs],
            "numerator": alike,
            "denominator": known,
        },
    )


def _words(tool: str, server: str) -> frozenset[str]:
    """Without case, order, plurals or the server's own name."""

    def split(name: str) -> frozenset[str]:
        parts = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name).casefold())
        return frozenset(re.sub(r"(?:ies|(?<!s)e?s|e|y)$", "", part) or part for part in parts)

    whole = split(tool)
    rest = whole - split(server)
    # One word left, such as `search`, says too little once its subject is taken away.
    return rest if len(rest) > 1 else whole


def _are_near(one: frozenset[str], other: frozenset[str]) -> bool:
    if one == other:
        return bool(one)
    if len(one ^ other) > 3:
        return False
    ours, theirs = sorted(one - other), sorted(other - one)
    if not (ours and theirs):
        return False
    if len(ours) != len(theirs):  # `websearch` and `web_search`
        return "".join(theirs) in ("".join(ours), "".join(ours[::-1])) or "".join(theirs[::-1]) == ours[0]
    # A shared start tells another spelling from an opposite, such as `uninstall`.
    first, second = ours[0], theirs[0]
    return first[:2] == second[:2] and difflib.SequenceMatcher(None, first, second).ratio() >= _RESPELLED
