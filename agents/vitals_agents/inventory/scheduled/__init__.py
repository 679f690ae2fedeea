"""The schedules that agent hosts keep for themselves, which no shim sees."""

import time

from vitals_agents.inventory.scheduled import claude_code, claude_desktop, codex, grok, kimi, paseo
from vitals_core.inventory import Fault, Found, Item


def found(project: str) -> Found:
    now = time.time()
    entries = [
        *claude_code.entries(project, now),
        *claude_desktop.entries(),
        *codex.entries(),
        *paseo.entries(now),
        *kimi.entries(now),
        *grok.entries(now),
    ]
    return Found(
        [entry._replace(hosts=[entry.source]) for entry in entries if isinstance(entry, Item)],
        [entry for entry in entries if isinstance(entry, Fault)],
    )
