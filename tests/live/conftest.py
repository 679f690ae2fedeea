"""Live tests run against real cron and a real systemd user manager.

Outside the sandbox, each test is run again by a pytest of its own inside a fresh `sandbox.sh`, so
its body can use the real `crontab` and `systemctl --user` freely. Where the sandbox cannot start,
the test is skipped with the reason, or fails if VITALS_REQUIRE_LIVE is set.
"""

import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

SANDBOX = Path(__file__).with_name("sandbox.sh")
CHECKOUT = Path(__file__).parents[2]
INSIDE = "SANDBOX_LOG" in os.environ
OUTER_ENVIRONMENT = dict(os.environ)
REQUIRED = bool(os.environ.get("VITALS_REQUIRE_LIVE"))


def in_sandbox(*command):
    environment = {
        "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
        "LANG": "C.UTF-8",
        "SANDBOX_EXPOSE": f"{sys.base_prefix}:{sys.prefix}",
    }
    return subprocess.run(
        [SANDBOX, *command],
        cwd=CHECKOUT,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
    )


@functools.cache
def why_no_sandbox():
    if sys.platform != "linux" or os.geteuid() != 0:
        return "the scheduler sandbox needs root on Linux"
    probe = in_sandbox("sh", "-c", "command -v crontab && systemctl --user show-environment")
    if probe.returncode:
        return f"the scheduler sandbox needs cron, systemd and dbus-user-session: {probe.stderr.strip()}"
    return None


def unavailable(reason):
    (pytest.fail if REQUIRED else pytest.skip)(reason)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if INSIDE:
        return None
    if reason := why_no_sandbox():
        unavailable(reason)
    run = in_sandbox(sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", pyfuncitem.nodeid)
    if run.returncode:
        pytest.fail(run.stdout + run.stderr, pytrace=False)
    if "1 passed" not in run.stdout:
        unavailable(run.stdout)
    return True


@pytest.fixture(autouse=True)
def home(request, tmp_path):
    """Inside the sandbox, its own home: the one that cron and the user manager know.

    Fixtures also run in the outer pytest, so do the set-up of a live test in its body.
    """
    return Path.home() if INSIDE else tmp_path
