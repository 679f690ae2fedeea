import random
from collections import Counter
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.ledger import Ledger, at
from vitals_agents.index import usage


@pytest.fixture
def ledger():
    return Ledger()


def inputs(ledger, by, **options):
    return {row.key: row.input for row in usage.rows(ledger.db, by, **options)}


@pytest.mark.parametrize(
    "name", ["UTC", "Asia/Kathmandu", "America/St_Johns", "Australia/Lord_Howe", "America/Santiago"]
)
def test_periods_follow_each_requests_local_date(ledger, name):
    zone, chance = ZoneInfo(name), random.Random(name)
    expected = {by: Counter() for by in usage.PERIODS}
    for number in range(400):
        midnight = (datetime(2025, 12, 20, tzinfo=zone) + timedelta(days=number)).timestamp()
        for moment in (midnight - 0.001, midnight, midnight + chance.uniform(-4000, 4000)):
            ledger.request(time=moment, input=1)
            day = datetime.fromtimestamp(moment, zone).date()
            expected["day"][str(day)] += 1
            expected["week"][str(day - timedelta(days=day.weekday()))] += 1
            expected["month"][f"{day:%Y-%m}"] += 1
    for by, counts in expected.items():
        assert list(inputs(ledger, by, zone=zone).items()) == sorted(counts.items())


def test_a_broken_clock_loses_no_tokens(ledger):
    for moment in (-5, 0, 1e15, at("2026-01-01T00:00Z")):
        ledger.request(time=moment, input=1)
    assert sum(inputs(ledger, "week", zone=ZoneInfo("America/Denver")).values()) == 4


def test_since_is_inclusive_and_until_exclusive(ledger):
    other = ledger.session("other", host="codex")
    for moment in range(100):
        ledger.request(time=moment, input=1)
        ledger.request(time=moment, input=100, session=other)
    assert inputs(ledger, "host", since=10, until=12) == {"claude": 2, "codex": 200}
    assert usage.total(ledger.db, since=10, until=90, hosts=["claude"]).input == 80


def test_subagents_count_for_their_root(ledger):
    root = ledger.session("root", cwd="/app", branch="main")
    child = ledger.session("child", parent=root, cwd="/app/worktree", branch="side")
    grandchild = ledger.session("grandchild", parent=child)
    orphan = ledger.session("orphan", parent=ledger.session("gone"), cwd="/lib")
    ledger.request(session=root, input=1)
    ledger.request(session=root, input=2, branch="12")
    ledger.request(session=grandchild, input=4)
    ledger.request(session=orphan, input=8)
    assert inputs(ledger, "session") == {"root": 7, "gone": 8}
    assert inputs(ledger, "project") == {"/app": 7, "/lib": 8}
    assert inputs(ledger, "branch") == {"main": 1, "12": 2, "side": 4, "": 8}


def test_a_session_that_is_its_own_parent_is_counted(ledger):
    ledger.db.execute("UPDATE sessions SET parent = id")
    ledger.request(input=1)
    assert inputs(ledger, "session") == {"first": 1}


@pytest.mark.parametrize("by", usage.GROUPINGS)
def test_every_grouping_sums_to_a_total_that_names_what_it_leaves_out(ledger, by):
    ledger.request(input=1_000_000)
    ledger.request(output=5, speed="fast")
    ledger.request("new", cache_read=7, cache_write=2, count=3, session=ledger.session("b", host="pi"))
    expected = ("total", 1_000_000, 5, 7, 2, 5, 1.0, ["claude-haiku-4-5 (fast)", "new"], 14, ["claude", "pi"])
    assert usage.summed(usage.rows(ledger.db, by)) == usage.total(ledger.db) == expected


def test_a_row_with_nothing_priced_has_no_dollars_and_comes_last(ledger):
    assert usage.rows(ledger.db, "day") == []
    ledger.request("a-new-one", input=9)
    ledger.request(input=1_000_000)
    assert [row.usd for row in usage.rows(ledger.db, "model")] == [1, None]


def test_hosts_on_a_subscription(ledger):
    ledger.session("a", host="codex", subscription=True)
    ledger.session("b", host="pi", subscription=False)
    assert usage.on_subscription(ledger.db) == ["codex"]
