"""Time whole commands against an empty Python start measured in the same run."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.support import make_corpus

VITALS = str(Path(sys.executable).with_name("vitals"))
EMPTY_START = [sys.executable, "-c", "pass"]


class Result(NamedTuple):
    """`target` is the most that `value` may be; None marks a figure given only for scale."""

    name: str
    value: float
    target: float | None
    unit: str = "starts"


class Unavailable(Exception):
    """The benchmark cannot run on this machine, for the reason given."""


def scratch_env(home, **extra):
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    return {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", "TZ": "UTC", **extra}


def corpora():
    """Homes of generated logs. BENCH_SIZES lists the sizes; BENCH_CORPORA names a folder to keep them in."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("BENCH_CORPORA") or scratch).absolute()
        for size in os.environ.get("BENCH_SIZES", "500MB 5GB").split():
            if not (folder / size / "truth.json").exists():
                command = [sys.executable, make_corpus.__file__, folder / size, "--size", size]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            yield size, folder / size


def seconds(argv, env=None, stdin=b"", cwd=None):
    """Wall time of one run, which must succeed."""
    began = time.perf_counter()
    done = subprocess.run(argv, env=env, input=stdin, cwd=cwd, capture_output=True)
    elapsed = time.perf_counter() - began
    if done.returncode:
        raise RuntimeError(f"{argv} exited {done.returncode}: {os.fsdecode(done.stderr)}")
    return elapsed


def in_starts(cases, rounds=15):
    """Each case's median time in empty Python starts. A case is a function that returns seconds.

    The cases take turns with the empty start, so that a busy moment weighs on all of them alike.
    """
    cases = {**cases, None: lambda: seconds(EMPTY_START)}
    samples = {name: [] for name in cases}
    for _ in range(rounds + 1):
        for name, case in cases.items():
            samples[name].append(case())
    medians = {name: statistics.median(times[1:]) for name, times in samples.items()}
    start = medians.pop(None)
    return {name: median / start for name, median in medians.items()}
