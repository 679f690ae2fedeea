"""How soon the service journals an outside change, and what it costs when nothing happens."""

import time
from pathlib import Path

import psutil

from tests.benchmarks.bench_gate import set_up
from tests.benchmarks.harness import Result
from tests.support.machine import Machine
from tests.support.service import INSTALL, has_run, observed, until
from vitals_gatekeeper.service import status

SANDBOX = True
# Long enough to take in one run of the index step.
IDLE_SECONDS = 75
UNITS = "~/.local/share/systemd/user"
CHANGES = (
    ("a unit in a new folder", f"mkdir -p {UNITS}; echo [Service] >{UNITS}/a.service", "a.service", "added"),
    ("an edited unit", f"echo ExecStart=/bin/sleep 999 >>{UNITS}/a.service", "a.service", "edited"),
    ("systemctl", "systemctl --user daemon-reload; systemctl --user start a", "a.service", "started"),
    ("systemd-run", "systemd-run --user --unit=b --on-calendar=yearly /bin/true", "b.timer", "added"),
    ("crontab", "(crontab -l; echo '1 1 1 1 * echo c') | crontab -", "echo c", "added"),
)


def measure(machine, jobs):
    machine.outside("systemctl --user stop a b.timer; rm -rf ~/.local/share/systemd; true")
    set_up(machine, jobs)
    until(lambda: observed(f"job{jobs // 2 - 1}.timer") and observed(f"true {jobs - 1}"))
    time.sleep(2)
    for name, script, subject, action in CHANGES:
        earlier = len(observed(subject, action))
        machine.outside(script)
        began = time.monotonic()
        until(lambda wanted=(subject, action), earlier=earlier: len(observed(*wanted)) > earlier)
        yield Result(f"service, {jobs} jobs, journaling {name}", time.monotonic() - began, 3, "s")
    time.sleep(2)
    service = psutil.Process(status.read()["pid"])
    before = sum(service.cpu_times()[:4])
    time.sleep(IDLE_SECONDS)
    share = (sum(service.cpu_times()[:4]) - before) / IDLE_SECONDS
    yield Result(f"service, {jobs} jobs, idle with its children", 100 * share, 0.5, "% of a core")
    yield Result(f"service, {jobs} jobs, idle memory", service.memory_info().rss / 1e6, 60, "MB")


def run():
    machine = Machine(Path.home(), real=True)
    machine.ok("python -", stdin=INSTALL.encode())
    until(lambda: has_run("observe", "index", "prune"))
    for jobs in (20, 200):
        yield from measure(machine, jobs)
