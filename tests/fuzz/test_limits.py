"""Input past a limit, and what the fuzzer found: each costs one message, and nothing else is lost."""

import json
import os
import time
from datetime import UTC
from unittest import mock

import pytest

from vitals_agents.inventory import configured
from vitals_core import config, dates, jsonfile, paths, schedules
from vitals_core.files import read_bytes, read_text
from vitals_core.inventory import Schedule
from vitals_snapshots.model import File, Source
from vitals_snapshots.schedulers import inventory_of
from vitals_snapshots.schedulers.cron import table

USERS_FILES = (
    ".claude.json",
    ".claude/settings.json",
    ".claude/scheduled_tasks.json",
    ".claude/skills/a/SKILL.md",
    ".codex/config.toml",
    ".config/vitals/config.toml",
    ".config/vitals/policy.toml",
    ".config/systemd/user/a.service",
)


def _endless(path):
    path.symlink_to("/dev/zero")


def _oversized(path):
    with path.open("wb") as file:
        file.truncate(700 << 20)


@pytest.mark.parametrize("make", [os.mkfifo, _endless, _oversized])
@pytest.mark.parametrize("read", [read_bytes, read_text])
def test_a_file_with_no_end_in_sight_is_not_read(home, make, read):
    make(home / "a")
    with pytest.raises(ValueError, match="larger than 1 MiB" if make is _oversized else "not a regular file"):
        read(home / "a", 1)


@pytest.mark.parametrize("make", [os.mkfifo, _oversized])
def test_doctor_names_each_such_file_within_a_memory_cap(machine, make):
    for name in USERS_FILES:
        (machine.home / name).parent.mkdir(parents=True, exist_ok=True)
        make(machine.home / name)
    (machine.home / "table").write_text("0 1 * * * /no/such/program\n")
    said = machine.sh("ulimit -v 500000; vitals doctor")
    assert "Traceback" not in said.stderr
    assert [name for name in (*USERS_FILES, "/no/such/program") if name not in said.stdout] == []


def test_json_is_limited_by_its_values_and_not_by_the_commas_in_its_text(monkeypatch):
    monkeypatch.setattr(jsonfile, "MAX_VALUES", 10)
    assert jsonfile.parse_json('["' + "{,[" * 20 + '"]').value == ["{,[" * 20]
    with pytest.raises(ValueError, match="more than 10 values"):
        jsonfile.parse_json("[" + "{}," * 20 + "{}]")


def test_json_that_outgrows_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(json, "loads", mock.Mock(side_effect=MemoryError))
    with pytest.raises(ValueError, match="does not fit"):
        jsonfile.parse_json("{}")


def test_deep_json_is_refused():
    with pytest.raises(ValueError, match="nested too deeply"):
        jsonfile.parse_json("[" * 500_000)


def test_a_config_full_of_mistakes_keeps_its_sound_keys_and_names_the_first_few():
    paths.config_dir().mkdir(parents=True)
    paths.config_file().write_text("".join(f"k{n} = 1\n" for n in range(5000)) + '[gate]\nwindow = "1m"\n')
    loaded = config.load()
    assert (loaded.gate_window, len(loaded.problems)) == (60, 21)
    assert "4,980 more" in loaded.problems[-1]


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        (Schedule("calendar", "daily " + "a/" * 900 + "a"), "no time zone"),
        (Schedule("calendar", "daily", "a/" * 900 + "a"), "no time zone"),
        (Schedule("cron", "1," * 2000 + "1 * * * *"), "longer than 2,000"),
    ],
)
def test_an_absurd_schedule_is_a_problem_of_its_job(schedule, cause):
    assert cause in schedules.flaw(schedule).message
    assert next(schedules.upcoming(schedule, time.time()), None) is None


def test_a_run_later_than_any_date_is_no_run():
    assert list(schedules.upcoming(Schedule("every", "9" * 20), 1, 0)) == []


def test_a_counted_rule_ends_on_its_last_run():
    rule = Schedule("rrule", "DTSTART:19700101T000000Z FREQ=SECONDLY;COUNT=999999")
    assert list(schedules.upcoming(rule, 999_996)) == [999_997, 999_998]


def test_a_flood_of_servers_is_one_fault(home):
    (home / ".claude").mkdir()
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {n: {"command": "a"} for n in range(5001)}}))
    found = configured(str(home))
    assert not found.servers and "more than 5,000 entries" in found.faults[0].cause


def test_a_zone_name_is_never_dropped_in_silence():
    with pytest.raises(ValueError, match="time zone PST"):
        dates.stretch("2026-03-01 10:00 PST", 0, UTC)
    moments = {
        dates.stretch(f"2026-03-01 {hour}", 0, UTC)[0] for hour in ("10:00", "10:00 UTC", "02:00 -08:00")
    }
    assert moments == {1772359200}


def test_the_last_year_is_no_date():
    with pytest.raises(ValueError, match="expected a date"):
        dates.stretch("9999-12-31", 0, UTC)


def test_a_crontab_longer_than_any_cron_reads_is_one_fault():
    source = Source("cron", "present", {"crontab": File(b"* * * * * a\n" * 20_001)})
    found = inventory_of("cron").items(source, stock=False)
    assert not found.items and "more than 20,000 lines" in found.faults[0].cause


def test_a_flood_of_variables_loses_no_job():
    jobs = table.jobs("".join(f"V{n}=1\n@daily a{n}\n" for n in range(600)).encode())
    assert (len(jobs), len(jobs[-1].variables)) == (600, 500)


@pytest.mark.parametrize(
    ("lines", "doubt"),
    [
        ("ExecStart=/bin/true\n" * 1001, "1,000 settings"),
        ("ExecStart=" + "/bin/true ; " * 201, "200 commands"),
        (f"Environment=A={'a' * 5000}\nExecStart=/bin/echo " + "${A} " * 5000, "1,000,000 characters"),
    ],
    ids=["settings", "commands", "expansion"],
)
def test_a_huge_unit_is_listed_as_not_checked(lines, doubt):
    unit = {
        f"{paths.xdg_config()}/systemd/user/a.service": File(f"[Service]\nType=oneshot\n{lines}".encode())
    }
    (item,) = inventory_of("systemd").items(Source("systemd", "present", unit), stock=False).items
    assert doubt in item.unknowns[0]
