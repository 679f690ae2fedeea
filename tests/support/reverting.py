"""Shorthand for tests that change a crontab through the gate and go back."""

A, B, C = (f"0 {hour} * * * /bin/echo {name}\n" for hour, name in enumerate("abc"))


def write(machine, table, actor="ann"):
    """Install `table` (None removes it) as a caller who has looked and means it."""
    command = "crontab -r" if table is None else "crontab -"
    data = (table or "").encode("utf-8", "surrogateescape")
    machine.ok(command, stdin=data, VITALS_ACTOR=actor, VITALS_BYPASS="1")


def acting_as(machine, actor="ann"):
    machine.env["VITALS_ACTOR"] = actor
    return machine


def snapshot(machine):
    return machine.json("snapshot")["id"]


def fails(machine, script, status=1, **options):
    done = machine.sh(script, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr
