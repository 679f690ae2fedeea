import pytest

from vitals_snapshots.model import File, Put, Source
from vitals_snapshots.schedulers import systemd
from vitals_snapshots.schedulers.systemd.folders import main_folder

TIMER = File(b"[Timer]\nOnCalendar=daily\n")
DAEMON = File(b"[Service]\nExecStart=/bin/a\n")
JOB = {"a.timer": TIMER, "a.service": DAEMON}


def source(files, *active, name="systemd"):
    paths = {path if path[0] == "/" else f"{main_folder(name)}/{path}": file for path, file in files.items()}
    return Source(name, "present", paths, dict.fromkeys(active, "active"))


def outline(plan):
    return [
        ("write" if step.file else "remove")
        if isinstance(step, Put)
        else " ".join(word for word in step.argv[1:] if not word.startswith("--"))
        for step in plan.steps
    ]


@pytest.mark.parametrize("unit", ["a.service", "gvfs-daemon.service", "x.scope", "mnt.mount", "vendor.timer"])
def test_the_manager_at_work_is_incidental(unit):
    [change] = systemd.changes(source(JOB), source(JOB, unit))
    assert (change.subject, change.action, change.incidental) == (unit, "started", True)


def test_deleting_disabling_and_masking_remove_a_job_but_stopping_does_not():
    enabled = {**JOB, "timers.target.wants/b.timer": File(link="../b.timer")}
    after = source({"a.timer": TIMER, "c.service": File(link="/dev/null")})
    changes = systemd.changes(source(enabled, "a.timer"), after)
    assert [(c.action, c.removes_job) for c in changes] == [
        ("removed", True),
        ("stopped", False),
        ("disabled", True),
        ("masked", True),
    ]


def test_a_timer_and_its_service_count_once_and_so_does_each_instance():
    files = {**JOB, "web.service": DAEMON, "t@.timer": TIMER, "t@.service": DAEMON, "m.service": File()}
    assert systemd.count(source(files)) == 3
    assert systemd.count(source(files, "t@x.timer", "t@y.timer", "t@x.service", "vendor.service")) == 4


def test_a_unit_stops_before_its_file_goes():
    plan = systemd.plan(source(JOB, "a.timer"), source({}), {"a.timer"})
    assert outline(plan) == ["stop a.timer", "remove", "remove", "daemon-reload"]


def test_a_running_timer_is_restarted_when_its_settings_change():
    edited = source({**JOB, "a.timer.d/x.conf": File(b"[Timer]\nOnCalendar=hourly")}, "a.timer")
    plan = systemd.plan(edited, source(JOB, "a.timer"), {"a.timer"})
    assert outline(plan) == ["remove", "daemon-reload", "restart a.timer"]


@pytest.mark.parametrize("unit", ["vitals.service", "gnome-shell.service", "dbus.socket", "a.service"])
def test_vitals_the_desktop_and_timed_jobs_are_left_alone_with_a_note(unit):
    files = {**JOB, "vitals.service": DAEMON}
    for current, wanted in ((source(files), source(files, unit)), (source(files, unit), source(files))):
        plan = systemd.plan(current, wanted, {unit})
        assert (plan.steps, plan.target.live) == ((), current.live)
        assert unit in plan.notes[0]


def test_system_plans_need_root_and_start_touched_units_only():
    current, wanted = (source(JOB, *active, name="systemd:system") for active in ((), ("a.timer", "b.timer")))
    plan = systemd.plan(current, wanted, {"a.timer"})
    assert plan.needs_root
    assert outline(plan) == ["start a.timer"]
    assert "--user" not in plan.steps[0].argv


def test_without_a_manager_only_files_are_written():
    plan = systemd.plan(Source("systemd", "absent", reason="no bus"), source(JOB, "a.timer"), {"a.timer"})
    assert outline(plan) == ["write", "write"]
    assert "no bus" in plan.notes[0]


def test_a_file_elsewhere_that_no_snapshot_holds_is_not_overwritten(home):
    (home / "a.service").write_text("newer work")
    wanted = source({"a.service": File(link=f"{home}/a.service"), f"{home}/a.service": DAEMON})
    plan = systemd.plan(source({}), wanted, set())
    assert outline(plan) == ["write", "daemon-reload"]
    assert plan.target.files[f"{home}/a.service"].data == b"newer work"
    assert "left as it is" in plan.notes[0]
