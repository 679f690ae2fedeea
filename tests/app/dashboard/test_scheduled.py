import time

import pytest

from tests.support.dashboard import served
from tests.support.reverting import write
from vitals.reports import coming_day
from vitals_core.inventory import Item, Schedule

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
NOON = time.mktime((2026, 6, 10, 12, 0, 30, 0, 0, -1))


def spans(kind, expression, source="launchd", **fields):
    item = Item(source, "job", schedules=[Schedule(kind, expression)], **fields)
    return [(mark.first, mark.last) for mark in coming_day.marks(item, NOON)]


@pytest.mark.parametrize(
    ("kind", "expression", "fields", "expected"),
    [
        ("cron", "0 6,18 * * *", {}, [("18:00", "18:00"), ("06:00", "06:00")]),
        ("cron", "* 9-13 * * *", {}, [("12:01", "13:59"), ("09:00", "12:00")]),
        ("cron", "* * * * *", {"enabled": False}, []),
        ("cron", "0 0 1 1 *", {}, []),
        ("cron", "@reboot", {}, []),
        ("every", "300", {}, [("12:00", "12:00")]),
        ("every", "300", {"source": "systemd"}, []),
        ("every", "7200", {}, []),
        ("every", "soon", {}, []),
        ("every", "43200", {"next_run": NOON + 3600}, [("13:00", "13:00"), ("01:00", "01:00")]),
    ],
)
def test_runs_become_ticks_and_bands(kind, expression, fields, expected):
    assert spans(kind, expression, **fields) == expected


def test_a_run_every_second_is_one_band_that_ends_with_its_hours():
    [(first, last)] = spans("calendar", "*-*-* 14..15:*:*")
    assert first == "14:00"
    assert "15:55" <= last <= "15:59"


def test_a_run_lies_on_its_hour_mark():
    [mark] = coming_day.marks(Item("cron", "job", schedules=[Schedule("cron", "0 18 * * *")]), NOON)
    assert mark.at == 25
    assert (25, 18) in coming_day.hours(NOON)


def test_jobs_are_searched_filtered_paged_and_shown_as_text(machine):
    fine = "".join(f"{minute} 3 * * * /bin/echo fine-{minute}\n" for minute in range(55))
    with served(machine) as site:
        assert "No job matches" not in site.get("/scheduled").text
        write(machine, f"{fine}*/5 * * * * /gone/tool '<img src=x>' {SECRET}\n", actor="<b>ann")
        assert site.get("/scheduled?q=fine-&page=2").text.count('<li id="job-') == 5
        assert "No job matches" in site.get("/scheduled?q=nowhere").text
        assert "None of these jobs is broken" in site.get("/scheduled?q=fine-&show=broken").text
        text = site.get("/scheduled?show=broken").text
    for part in ("&lt;img src=x&gt;", "by &lt;b&gt;ann", "every 5 min", "<rect"):
        assert part in text
    assert not any(raw in text for raw in ("<img src=x", "<b>ann", SECRET, "fine-"))
