"""Faults around real cron."""

import random

from tests.support.machine import Machine
from tests.support.reverting import A, B, acting_as, fails, snapshot, write


def test_a_kill_at_any_moment_leaves_a_whole_table(home):
    machine, chance = acting_as(Machine(home, real=True)), random.Random(1)
    tables = ["".join(f"@daily /bin/echo {name} {n}\n" for n in range(400)) for name in "xy"]
    for index, table in enumerate(tables):
        (home / f"table{index}").write_text(table)
    write(machine, tables[0])
    for _ in range(12):
        other = 1 - tables.index(machine.table())
        machine.sh(
            f"crontab - <table{other} & sleep {chance.uniform(0, 0.3):.3f}; kill -9 $!", VITALS_BYPASS="1"
        )
        assert machine.table() in tables
    write(machine, A)
    assert machine.table() == A
    assert "running" not in [row["status"] for row in machine.json("log")]
    assert machine.json("verify")["ok"]


def test_a_read_only_home_changes_nothing(home):
    machine = acting_as(Machine(home, real=True))
    first = snapshot(machine)
    write(machine, A)
    machine.ok(f"vitals refresh && chmod -R a-w {machine.state}")
    assert "no snapshot" in fails(machine, "(crontab -l; cat) | crontab -", 126, stdin=B.encode())
    for command in ("undo", f"restore {first}"):
        assert "nothing changed" in fails(machine, f"vitals {command}")
    machine.ok(f"vitals log && vitals verify && vitals diff {first} && vitals restore {first} --dry-run")
    assert machine.table() == A
    machine.ok(f"chmod -R u+w {machine.state} && vitals undo")
    assert machine.table() is None
