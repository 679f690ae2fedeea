"""`loops`, `sessions` and `trace show` on an index that is up to date. The corpora are those of `cost`."""

import functools
import tempfile

from tests.benchmarks.harness import VITALS, Result, corpora, in_starts, scratch_env, seconds


def run():
    for size, home in corpora():
        with tempfile.TemporaryDirectory() as state:
            env = scratch_env(home, XDG_STATE_HOME=state)
            commands = ("loops", "sessions", "trace show")
            cases = {name: functools.partial(seconds, [VITALS, *name.split()], env) for name in commands}
            for name, starts in in_starts(cases, rounds=5).items():
                yield Result(f"{name}, {size} indexed", starts, 40 if size == "500MB" else None)
