"""Run every `bench_NAME.py`, or those named, and print each figure beside its target.

A module offers `run()`, which yields results. With `SANDBOX = True` it runs inside the scheduler sandbox.
"""

import compileall
import importlib
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

from tests.benchmarks.harness import Unavailable

HERE = Path(__file__).parent
CHECKOUT = HERE.parents[1]


def run_one(name):
    """Whether every target was met."""
    module = importlib.import_module(f"tests.benchmarks.bench_{name}")
    if getattr(module, "SANDBOX", False) and "SANDBOX_LOG" not in os.environ:
        if sys.platform != "linux" or os.geteuid() != 0:
            raise Unavailable("the scheduler sandbox needs root on Linux")
        env = {**os.environ, "SANDBOX_EXPOSE": f"{sys.base_prefix}:{sys.prefix}"}
        command = [CHECKOUT / "tests/live/sandbox.sh", sys.executable, "-m", "tests.benchmarks", name]
        return subprocess.run(command, env=env, cwd=CHECKOUT).returncode == 0
    met = True
    for result in module.run():
        missed = result.target is not None and result.value > result.target
        verdict = (
            "" if result.target is None else f"target {result.target:<6g} {'MISSED' if missed else 'ok'}"
        )
        print(f"{result.name:<64} {result.value:8.2f} {result.unit:<7} {verdict}", flush=True)
        met &= not missed
    return met


def main():
    for package in CHECKOUT.glob("*/vitals*"):
        compileall.compile_dir(package, quiet=2)
    met = True
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    if unknown := set(sys.argv[1:]).difference(known):
        return f"no such benchmark: {', '.join(sorted(unknown))}; choose from {', '.join(known)}"
    with tempfile.TemporaryDirectory() as scratch:
        # Several benchmarks read the same logs, which take minutes to generate.
        os.environ["BENCH_CORPORA"] = os.environ.get("BENCH_CORPORA") or scratch
        for name in sys.argv[1:] or known:
            try:
                met &= run_one(name)
            except Unavailable as reason:
                print(f"{name}: skipped: {reason}", flush=True)
            except Exception:
                traceback.print_exc()
                print(f"{name}: FAILED", flush=True)
                met = False
    return 0 if met else 1


sys.exit(main())
