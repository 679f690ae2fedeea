"""The inventory against a real user manager."""

import subprocess
import time
from pathlib import Path

import pytest

from tests.live.test_systemd_restore import DAEMON, JOB, TIMER, capture, ctl, install, restore, write
from vitals_snapshots.schedulers.systemd import inventory, status


def listed():
    return {item.name: item for item in inventory.items(capture(), stock=False).items}


@pytest.mark.parametrize("route", ["bus", "systemctl", "no bus"])
def test_live_state(route, monkeypatch):
    if route != "systemctl":
        monkeypatch.setattr(status, "FEW_UNITS", 0)
    if route == "bus":
        monkeypatch.delattr(status, "through_systemctl")
    files = {"a-1.timer": TIMER, "a-1.service": JOB, "soon.timer": "[Timer]\nOnActiveSec=1h\n"}
    files |= {"soon.service": "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'exit 3'\n"}
    folder = install({**files, "edited.service": DAEMON, "deleted.service": DAEMON})
    ctl("start a-1.timer a-1.service soon.timer edited.service deleted.service")
    subprocess.run(["systemctl", "--user", "start", "soon.service"], check=False)
    (folder / "deleted.service").unlink()
    write(folder, {"edited.service.d/x.conf": "[Service]\nNice=1\n"})
    if route == "no bus":
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={Path.home()}/no-bus")
    found = listed()
    assert set(found) == {"a-1.timer", "soon.timer", "edited.service", "deleted.service"}
    healthy, failing = found["a-1.timer"], found["soon.timer"]
    assert (healthy.problems, healthy.runs[0].result) == ([], "success")
    assert healthy.next_run == time.mktime((2099, 1, 1, 0, 0, 0, 0, 0, -1))
    assert failing.next_run == pytest.approx(time.time() + 3600, abs=120)
    assert [problem.message for problem in failing.problems] == ["soon.service failed (exit 3)"]
    for name in ("edited.service", "deleted.service"):
        assert [problem.fix for problem in found[name].problems] == ["systemctl --user daemon-reload"]
    ctl("daemon-reload")
    found = listed()
    assert not found["edited.service"].problems
    assert "file is gone" in found["deleted.service"].problems[0].message


def test_retired_jobs_are_gone_and_can_come_back():
    files = {"a.timer": TIMER, "a.service": JOB, "a.service.d/x.conf": "[Service]\nNice=1\n"}
    install({**files, "t@.timer": TIMER, "t@.service": JOB + "Environment=N=%i\n"})
    write(Path.home(), {"repo/linked.service": DAEMON})
    ctl(f"enable --now a.timer t@x.timer t@y.timer {Path.home()}/repo/linked.service")
    subprocess.run(["systemd-run", "--user", "--unit=once", "--on-active=1h", "true"], check=True)
    before, found = capture(), listed()
    assert not any(item.problems for item in found.values())
    going = [found[name] for name in ("a.timer", "t@x.timer", "linked.service", "once.timer")]
    plan = restore(inventory.without(before, going), *(unit for item in going for unit in item.subjects))
    assert any("once.timer is transient" in note for note in plan.notes)
    assert {name: item.problems for name, item in listed().items()} == {"t@y.timer": []}
    assert (Path.home() / "repo/linked.service").exists()
    restore(before)
    assert {name for name, item in listed().items() if item.enabled} == set(found) - {"once.timer"}
    assert ctl("is-active a.timer t@x.timer linked.service").split() == ["active"] * 3
    assert not (Path.home() / "runs").exists()


def test_we_say_rejected_of_just_the_files_that_systemd_rejects():
    bodies = [
        *("ExecStart=./x", "ExecStart=-./x\nExecStart=/bin/true", "ExecStart=/bin/echo 'a", "Nice=1"),
        *("ExecStart=/bin/date +%F", "ExecStart=/bin/echo 5% %-", "ExecStart=/bin/echo a'b c'd \\q"),
        *("ExecStart=/bin/true ; /bin/true", "ExecStop=/bin/true", "ExecStop=/bin/true\nRemainAfterExit=1"),
        *(f"ExecStart=/bin/true\n{line}" for line in ("[Install", "[Install] # x", "nonsense", "Type=odd")),
        *(f"ExecStart=/bin/true\nWorkingDirectory={path}" for path in ("~/a", "-a", '"/tmp"', "/%F")),
        *("ExecStart=/bin/true\nType=oneshot\nRestart=always", "ExecStart=/bin/true\nType=dbus"),
        *("ExecStart=/bin/echo caf\udce9", "ExecStart=/bin/true\n# caf\udce9", "ExecStart=/bin/"),
    ]
    folder = install({"ok.service": JOB})
    for number, body in enumerate(bodies):
        (folder / f"u{number}.service").write_bytes(f"[Service]\n{body}\n".encode(errors="surrogateescape"))
    ctl("daemon-reload")
    found = listed()
    ours, theirs = [], []
    for number, body in enumerate(bodies):
        if any("systemd rejects" in problem.message for problem in found[f"u{number}.service"].problems):
            ours.append(body)
        if ctl(f"show --value -p LoadState u{number}.service") != "loaded\n":
            theirs.append(body)
    assert set(ours) ^ set(theirs) == set()


@pytest.mark.parametrize("few", [0, 30])
def test_a_crash_loop_is_a_problem_and_a_clean_restart_is_not(few, monkeypatch):
    monkeypatch.setattr(status, "FEW_UNITS", few)
    unit = "[Service]\nRestart=always\nRestartSec=1h\nExecStart=/bin/{}\n"
    install({"crashes.service": unit.format("false"), "polls.service": unit.format("true")})
    ctl("start crashes.service polls.service")
    deadline = time.monotonic() + 10
    while not (found := listed())["crashes.service"].problems and time.monotonic() < deadline:
        time.sleep(0.05)
    assert "failed (exit 1)" in found["crashes.service"].problems[0].message
    assert found["crashes.service"].runs[0].failed
    assert not found["polls.service"].problems
