import csv
import io
import json
import time
from datetime import UTC, datetime

import pytest


def write_log(home, session, *requests, cwd="/work/shop", branch="main"):
    folder = home / ".claude/projects/p"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{session}.jsonl").open("a") as file:
        for stamp, model, tokens in requests:
            usage = {"input_tokens": tokens, "output_tokens": 10}
            message = {
                "id": f"{session}{stamp}",
                "role": "assistant",
                "model": model,
                "usage": usage,
                "content": [],
            }
            row = {
                "type": "assistant",
                "sessionId": session,
                "cwd": cwd,
                "gitBranch": branch,
                "timestamp": stamp,
            }
            file.write(json.dumps(row | {"message": message}) + "\n")


@pytest.fixture
def used(machine):
    write_log(machine.home, "one", ("2026-03-01T23:30:00Z", "claude-haiku-4-5", 100_000))
    write_log(
        *(machine.home, "two", ("2026-03-02T10:00:00Z", "home-made", 500)),
        cwd="/work/" + "very-long/" * 12 + "项目",
        branch="=cmd|calc",
    )
    return machine


@pytest.mark.parametrize("by", ["day", "week", "month", "project", "branch", "model", "session", "host"])
def test_every_grouping_adds_up_and_fits_80_columns(used, by):
    from rich.cells import cell_len

    cost = used.json(f"cost --by {by}")
    assert sum(row["input"] for row in cost["rows"]) == cost["totals"]["input"] == 100_500
    assert {"input", "output", "cache_read", "cache_write", "usd"} <= cost["rows"][0].keys()
    assert max(map(cell_len, used.ok(f"vitals cost --by {by}").splitlines())) <= 80


def test_an_unpriced_model_is_named_and_never_zero(used):
    priced, unpriced = used.json("cost --by model")["rows"]
    assert (priced["usd"], unpriced["usd"]) == (pytest.approx(0.10005), None)
    said = used.ok("vitals cost")
    assert "—" in said and "home-made" in said and "$0.00" not in said


def test_days_follow_the_zone_and_until_includes_its_day(used):
    assert [row["day"] for row in used.json("cost")["rows"]] == ["2026-03-01", "2026-03-02"]
    assert [row["day"] for row in used.json("cost --timezone Asia/Kolkata")["rows"]] == ["2026-03-02"]
    assert [row["day"] for row in used.json("cost", TZ="Asia/Kolkata")["rows"]] == ["2026-03-02"]
    assert used.json("cost --until '1 Mar 2026'")["totals"]["input"] == 100_000
    assert used.json("cost --since 20260302 --host claude")["totals"]["input"] == 500


@pytest.mark.parametrize("flags", ["--by colour", "--host nobody", "--timezone Mars", "--since 01/02/2026"])
def test_a_bad_flag_is_a_usage_error(used, flags):
    done = used.sh(f"vitals cost {flags}")
    assert done.returncode == 2 and flags.split()[0] in done.stderr


def test_csv_is_exact_and_holds_no_formula(used):
    rows = list(csv.DictReader(io.StringIO(used.ok("vitals cost --by branch --csv"))))
    assert [(row["branch"], row["input"], row["usd"]) for row in rows][1] == ("'=cmd|calc", "500", "")


def test_bad_lines_are_reported(used):
    with (used.home / ".claude/projects/p/one.jsonl").open("a") as file:
        file.write("{not json\n")
    assert used.json("cost")["bad_lines"] == {"claude-code": 1}


def test_refresh_shows_the_last_seven_days(used):
    stamp = datetime.fromtimestamp(time.time() - 3600, UTC).isoformat()
    write_log(used.home, "three", (stamp, "claude-haiku-4-5", 1990))
    used.ok("vitals cost")
    assert "Last 7 days: 2.0k tokens" in used.ok("vitals refresh")


def test_a_damaged_index_does_not_stop_a_look(used):
    used.ok("vitals cost")
    for path in used.state.glob("index.sqlite*"):
        path.write_bytes(b"rot" * 2000)
    assert "Last 7 days: unknown" in used.ok("vitals refresh")
    assert used.sh("vitals cost").returncode == 1
