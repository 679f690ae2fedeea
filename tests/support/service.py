"""Start the real service on a scratch machine, and wait for what it does."""

import contextlib
import subprocess
import sys
import time

from vitals_gatekeeper.service import status
from vitals_snapshots.store import journal

INSTALL = """
from vitals_installer import apply, plan, service_unit
edits = plan.plan_additions(service_unit.wishes()).edits
if edits:
    with service_unit.recorded():
        apply.apply_additions(edits, [])
        assert service_unit.activate() == []
assert service_unit.activate() == []
"""


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting: {status.read()} {list(journal.entries())}"
        time.sleep(0.03)
    return value


def has_run(*names):
    return set(names) <= set(status.read()["steps"])


def observed(subject, action=""):
    return [
        entry
        for entry in journal.entries()
        if entry.kind == "observed"
        and any(subject in c.subject and action in c.action for c in entry.changes)
    ]


def without_buses(machine):
    nowhere = f"unix:path={machine.home}/no-bus"
    addresses = {"DBUS_SESSION_BUS_ADDRESS": nowhere, "DBUS_SYSTEM_BUS_ADDRESS": nowhere}
    return {**machine.env, **addresses, "XDG_RUNTIME_DIR": f"{machine.home}/run"}


@contextlib.contextmanager
def running(env, arguments=("-m", "vitals", "service", "run")):
    with subprocess.Popen(
        [sys.executable, *arguments], env=env, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            until(lambda: has_run("observe") and status.read()["pid"] == process.pid)
            yield process
        finally:
            process.terminate()
