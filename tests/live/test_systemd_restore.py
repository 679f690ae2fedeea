"""Capture, change with the real systemctl, restore, and compare."""

import os
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from vitals_snapshots.apply import run_steps
from vitals_snapshots.schedulers import systemd

TIMER = "[Timer]\nOnCalendar=2099-01-01\n[Install]\nWantedBy=timers.target\n"
JOB = "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo ran >> %h/runs'\n"
DAEMON = "[Service]\nExecStart=/bin/sleep 600\n[Install]\nWantedBy=default.target\n"


def ctl(line):
    command = ["systemctl", "--user", *shlex.split(line)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def install(files):
    folder = Path.home() / ".config/systemd/user"
    write(folder, files)
    ctl("daemon-reload")
    return folder


def capture():
    return systemd.capture("systemd")


def deliberate(before, after):
    return {c.subject: c.action for c in systemd.changes(before, after) if not c.incidental}


def restore(wanted, *named):
    current = capture()
    plan = systemd.plan(current, wanted, {*deliberate(wanted, current), *named})
    run_steps(plan.steps)
    after = capture()
    assert after.files == plan.target.files
    assert deliberate(plan.target, after) == {}
    return plan


def check(change, expected):
    """Make the change, then check its description, its restore, and the restore of that."""
    before = capture()
    change()
    changed = capture()
    assert deliberate(before, changed) == expected
    for wanted in (before, changed, before):
        restore(wanted)
        assert capture().files == wanted.files
        assert deliberate(wanted, capture()) == {}
    assert not (Path.home() / "runs").exists()


VERBS = {
    "links": [
        ("enable off.timer", {"off.timer": "enabled"}),
        ("enable --now off.timer", {"off.timer": "enabled, started"}),
        ("preset off.timer", {"off.timer": "enabled"}),
        ("add-wants default.target off.timer", {"off.timer": "enabled"}),
        ("enable --runtime off.timer", {"off.timer": "enabled"}),
        ("disable --now on.timer", {"on.timer": "disabled, stopped"}),
        ("disable --dry-run on.timer", {"on.timer": "disabled"}),
        ("enable --now t@y.timer", {"t@y.timer": "enabled, started"}),
        ("disable t@.timer", {"t@x.timer": "disabled"}),
    ],
    "outside": [
        ("link {home}/dotfiles/far.service", {"far.service": "added"}),
        ("enable --now {home}/dotfiles/far.service", {"far.service": "added, enabled, started"}),
        ("disable --now near.service", {"near.service": "removed, disabled, stopped"}),
    ],
    "masks and drop-ins": [
        ("mask nothing.service", {"nothing.service": "masked"}),
        ("mask --runtime nothing.service", {"nothing.service": "masked"}),
        ("unmask hidden.service", {"hidden.service": "unmasked"}),
        ("set-property web.service CPUWeight=50", {"web.service": "drop-in added"}),
        ("set-property --runtime web.service CPUWeight=50", {"web.service": "drop-in added"}),
        ("revert web.service", {"web.service": "drop-in removed"}),
        ("stop on.timer web.service", {"on.timer": "stopped", "web.service": "stopped"}),
        ("start off.timer", {"off.timer": "started"}),
    ],
}


@pytest.mark.parametrize("group", VERBS)
def test_each_verb_is_described_and_taken_back(group):
    home = Path.home()
    write(home / "dotfiles", {"far.service": DAEMON, "near.service": DAEMON})
    timers = {f"{name}.timer": TIMER for name in ("on", "off", "t@")}
    jobs = {f"{name}.service": JOB for name in ("on", "off", "t@")}
    install({**timers, **jobs, "web.service": DAEMON, "web.service.d/override.conf": "[Service]\nNice=5\n"})
    ctl(f"enable --now on.timer t@x.timer web.service {home}/dotfiles/near.service")
    ctl("mask hidden.service")
    for line, expected in VERBS[group]:
        check(lambda line=line: ctl(line.format(home=home)), expected)
    assert (home / "dotfiles/far.service").read_text() == DAEMON


def test_edit_is_taken_back():
    install({"a.timer": TIMER, "a.service": JOB})
    write(Path.home(), {"editor": "#!/bin/sh\nprintf '[Timer]\\nOnCalendar=2098-01-01\\n' > \"$1\"\n"})
    (Path.home() / "editor").chmod(0o755)
    ctl("start a.timer")

    def edit(*options):
        leader, terminal = os.openpty()
        environment = {**os.environ, "SYSTEMD_EDITOR": str(Path.home() / "editor")}
        command = ["systemctl", "--user", "edit", *options, "a.timer"]
        subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, env=environment, check=True)
        os.close(terminal)
        os.close(leader)

    check(edit, {"a.timer": "drop-in added"})
    check(lambda: edit("--full"), {"a.timer": "edited"})
    assert "2099" in ctl("show a.timer -P NextElapseUSecRealtime")


def test_units_deleted_by_hand_come_back_without_running_their_job():
    folder = install({"a.timer": "[Unit]\nRequires=a.service\n" + TIMER, "a.service": JOB})
    ctl("enable a.timer")
    ctl("start --job-mode=ignore-requirements a.timer")
    before = capture()
    (folder / "a.timer").unlink()
    (folder / "a.service").unlink()
    ctl("daemon-reload")
    broken = capture()
    assert deliberate(before, broken) == {"a.service": "removed", "a.timer": "removed, failed"}
    restore(before)
    assert ctl("is-active a.timer") == "active\n"
    assert not (Path.home() / "runs").exists()
    restore(broken)
    assert capture().files == broken.files


def test_a_snapshot_from_between_a_deletion_and_its_reload_can_be_restored():
    folder = install({"a.timer": TIMER, "a.service": JOB})
    ctl("start a.timer")
    whole = capture()
    (folder / "a.timer").unlink()
    between = capture()
    restore(whole)
    assert "no unit file" in restore(between).notes[0]


def test_a_linked_file_that_was_edited_or_deleted_comes_back():
    dotfiles = Path.home() / "dotfiles"
    write(dotfiles, {"a.timer": TIMER, "a.service": JOB, "a.timer.d/one.conf": "[Timer]\nAccuracySec=1\n"})
    folder = install({"other.service": JOB})
    for name in ("a.timer", "a.service", "a.timer.d"):
        (folder / name).symlink_to(f"../../../dotfiles/{name}")
    ctl("daemon-reload")
    ctl("start a.timer")
    check(lambda: write(dotfiles, {"a.timer": TIMER.replace("2099", "2098")}), {"a.timer": "edited"})
    check(lambda: write(dotfiles, {"a.timer.d/two.conf": "[Timer]\n"}), {"a.timer": "drop-in added"})
    before = capture()
    (dotfiles / "a.service").unlink()
    assert deliberate(before, capture()) == {"a.service": "removed"}
    restore(before)
    assert (dotfiles / "a.service").read_text() == JOB


def test_a_persistent_timer_that_catches_up_is_announced():
    install({"a.timer": "[Timer]\nOnCalendar=daily\nPersistent=true\nAccuracySec=1ms\n", "a.service": JOB})
    ctl("start a.timer")
    before = capture()
    ctl("stop a.timer")
    ctl("clean --what=state a.timer")
    assert deliberate(before, capture()) == {"a.timer": "stopped"}
    restore(before)
    ctl("stop a.timer")
    os.utime(Path.home() / ".local/share/systemd/timers/stamp-a.timer", (1e9, 1e9))
    assert "runs a.service at once" in restore(before).notes[0]
    deadline = time.monotonic() + 10
    while not (Path.home() / "runs").exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_transient_timer_can_be_stopped_but_not_brought_back():
    empty = capture()
    subprocess.run(["systemd-run", "--user", "--unit=t", "--on-calendar=2099-01-01", "true"], check=True)
    made = capture()
    assert deliberate(empty, made) == {"t.timer": "added, started"}
    restore(empty)
    assert capture().files == {}
    plan = restore(made)
    assert plan.steps == ()
    assert "cannot come back" in plan.notes[0]


def test_a_stop_does_not_spread_to_untouched_units():
    install({"base.service": DAEMON, "top.service": "[Unit]\nRequires=base.service\n" + DAEMON})
    before = capture()
    ctl("start top.service")
    run_steps(systemd.plan(capture(), before, {"base.service"}).steps)
    assert deliberate(before, capture()) == {"top.service": "started"}


def test_a_finished_oneshot_is_not_run_again():
    install({"once.service": JOB + "RemainAfterExit=yes\n"})
    ctl("start once.service")
    before = capture()
    ctl("stop once.service")
    assert "run its job again" in restore(before, "once.service").notes[0]
    assert (Path.home() / "runs").read_text() == "ran\n"


def test_aliases_and_sockets():
    socket = "[Socket]\nListenStream=%t/web.sock\n"
    install({"web.service": DAEMON + "Alias=site.service\n", "web.socket": socket})
    check(lambda: ctl("enable web.service"), {"web.service": "alias added, enabled"})
    ctl("start web.socket web.service")
    before = capture()
    ctl("stop web.socket web.service")
    restore(before, "web.service")
    assert ctl("is-active web.socket web.service") == "active\nactive\n"
