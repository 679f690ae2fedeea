"""Notice that the code on disk is no longer the code that runs."""

import asyncio
import os
import sys

from vitals_gatekeeper.service.steps import run_child

_CHECK_SECONDS = 5


def _marks(paths: list[str]) -> list[tuple[int, int, int]] | None:
    """None in the middle of an upgrade. Not ctime: installers hard-link these files into other places."""
    try:
        return [(facts.st_ino, facts.st_size, facts.st_mtime_ns) for facts in map(os.stat, paths)]
    except OSError:
        return None


async def until_upgraded() -> None:
    """Returns once new code has settled and can be imported. Until then the old code goes on."""
    # Every install rewrites these, and no release can do without them.
    paths = [sys.executable, __file__, os.path.join(os.path.dirname(__file__), os.pardir, "__init__.py")]
    running = last = _marks(paths)
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        now = _marks(paths)
        if now is not None and now == last and now != running:
            if await run_child(["vitals_gatekeeper.service.loop"], 60) is None:
                return
            await asyncio.sleep(6 * _CHECK_SECONDS)
        last = now
