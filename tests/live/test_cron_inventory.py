import subprocess

from vitals_core.schedules.cron import why_rejected
from vitals_snapshots.schedulers import cron
from vitals_snapshots.schedulers.cron import inventory, spool


def install(table):
    return subprocess.run(["crontab", "-"], input=table, capture_output=True).returncode == 0


def test_schedules_are_rejected_exactly_when_crontab_rejects_them():
    minutes = ("*/0", "*/90", "5/10", "1,", "1-", "60", "23-22", "*5", "1-70/100", "1-2-3", "0-59/7,3")
    days = ("* * monday", "* * 5#1", "L * *", "? * *", "* * 5L", "31 2 *", "0 * *", "* JAN-mar 7", "* * 8")
    expressions = [*(f"{each} 0 1 1 *" for each in minutes), *(f"0 0 {each}" for each in days), "@DAILY"]
    accepted = {each: install(f"{each} true\n".encode()) for each in expressions}
    assert {each: why_rejected(each) is None for each in expressions} == accepted


def test_a_real_table_is_judged_and_retired():
    kept = b"# caf\xe9\n0 0 1 1 * true\n"
    assert install(kept + b"# from Windows\n0 0 1 1 * date\r\n")
    source = cron.capture("cron")
    healthy, broken = inventory.items(source, stock=False).items
    assert not healthy.problems
    assert "carriage return" in broken.problems[0].message
    assert install(spool.table_of(inventory.without(source, [broken])))
    assert spool.table_of(cron.capture("cron")) == kept
