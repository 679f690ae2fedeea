"""The sh shim and classify() must agree on what is a read."""

import random
import shlex
import shutil
import subprocess

import pytest

from tests.shims.machine import executable, table
from vitals_shims.classify import classify
from vitals_shims.grammar import launchctl, systemctl
from vitals_shims.shims import COMMANDS

ODD_WORDS = [
    "",
    "-",
    "--",
    "*",
    "a b",
    "-*",
    "--=",
    "-?",
    "-[",
    "x\ny",
    "--help",
    "--version",
    "-b-",
    "-c",
    "-é",
    "jobs",
]


def random_word(command, rng):
    if rng.random() < 0.2:
        return rng.choice(ODD_WORDS)
    if command == "crontab":
        return rng.choice(["-", "-", "-", "--"]) + "".join(
            rng.choices("lllucxredibsnhVTZ-", k=rng.randint(1, 3))
        )
    if command == "launchctl":
        wrappers = ["asuser", "bsexec", "launchctl", "/bin/launchctl", "limit", "umask", "stop", "reboot"]
        return rng.choice(rng.choice([wrappers, wrappers, sorted(launchctl.READ_VERBS)]))
    name = rng.choice(sorted(systemctl.LONG_FLAGS | systemctl.LONG_WITH_VALUE))
    letters = [*systemctl.SHORT_FLAGS, *systemctl.SHORT_WITH_VALUE, "Z"]
    settings = systemctl.MANAGER_SETTINGS | systemctl.SERVICE_SETTINGS
    verbs = (systemctl.READ_VERBS, systemctl.CHANGE_VERBS, systemctl.POWER_VERBS, settings)
    return rng.choice(
        [
            "--" + name,
            "--" + name[: rng.randint(1, len(name))] + rng.choice(["", "", "=x", "z"]),
            "-" + "".join(rng.choices(letters, k=rng.randint(1, 3))),
            *(rng.choice(sorted(group)) for group in verbs),
        ]
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_whatever_the_shim_takes_for_a_read_is_one(machine, command):
    rng = random.Random(2)
    calls = [[random_word(command, rng) for _ in range(rng.randint(0, 5))] for _ in range(1500)]
    # One shell judges them all, with the shim's own functions.
    functions, found, _ = (machine.shims / command).read_text().partition("\nset -- ")
    assert found
    script = functions + "".join(f"vitals_is_read '' '' {shlex.join(args)}; echo $?\n" for args in calls)
    path = executable(machine.root / "judge", script)
    statuses = subprocess.check_output([*machine.shell, path], env=machine.env).split()
    passed = [args for args, status in zip(calls, statuses, strict=True) if status == b"0"]
    assert [args for args in passed if classify(command, args).kind != "read"] == []
    assert len(passed) > 0.95 * sum(classify(command, args).kind == "read" for args in calls) > 100


def test_every_read_in_the_table_skips_python_and_nothing_else_does(machine):
    machine.use(str(executable(machine.root / "python", "#!/bin/sh\necho gate\n")))
    went_to = {"read": b"real\n", "mutate": b"gate\n", "power": b"gate\n"}
    results = [(row, machine.run(row[1], *row[2])) for row in table()]
    assert [row for row, done in results if (done.stdout, done.stderr) != (went_to[row[0]], b"")] == []


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_a_read_forks_nothing(machine):
    trace = machine.root / "trace"
    strace = [shutil.which("strace"), "-o", trace, "-e", "trace=process"]
    done = subprocess.run([*strace, *machine.argv("systemctl", "-q", "status")], env=machine.env)
    if done.returncode:
        pytest.skip("tracing is not allowed here")
    assert [line.partition("(")[0] for line in trace.read_text().splitlines()[:3]] == [
        "execve",
        "execve",
        "exit_group",
    ]
