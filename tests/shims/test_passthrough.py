"""By every route through the shim, the real binary sees what it would see without one."""

import os
import pty
import re
import shutil
import signal
import subprocess
import sys

import pytest

from tests.shims.machine import executable
from vitals_shims.passthrough import Real, run_real
from vitals_shims.real import complete_file

CAT, ENV, SLEEP = (shutil.which(name) for name in ("cat", "env", "sleep"))


@pytest.fixture(params=["read", "exec", "spawn", "no interpreter", "no package"])
def call(request, machine, bare_python):
    machine.env["GATE"] = request.param
    if request.param.startswith("no "):
        machine.use(bare_python if request.param == "no package" else "/missing/python")
    return ("systemctl", "status" if request.param == "read" else "stop")


def test_arguments_streams_and_exit_status(machine, call):
    args = [b"", b"a  b", b"*", b"--", b"--help", b"$x`y`'\"\\", b"\xff\n", b"-c"]
    reader, writer = os.pipe()
    script = f'printf "%s\\0" "$@"; {CAT}; echo extra >/dev/fd/{writer}; exit 42'
    done = machine.run(*call, *args, env={"STAND_IN": script}, input=b"in\xfe\0\r\n", pass_fds=[writer])
    os.close(writer)
    assert done.stdout == b"\0".join([call[1].encode(), *args, b"in\xfe\0\r\n"])
    with open(reader, "rb") as extra:
        assert (done.returncode, extra.read()) == (42, b"extra\n")


@pytest.mark.parametrize(
    "extra",
    [
        {},
        {"LC_CTYPE": "", "_vitals": ""},
        {"LC_CTYPE": "C", "_vitals": "=a:b\n*", "RAW": "\udcff", "real": "x"},
    ],
)
def test_environment(machine, call, extra):
    env = {"STAND_IN": f"exec {ENV} -0", **extra}
    entries = machine.run(*call, env=env).stdout.split(b"\0")[:-1]
    seen = dict(os.fsdecode(entry).split("=", 1) for entry in entries)
    # Every sh exports these of its own accord, and macOS adds the last.
    for name in ("PWD", "SHLVL", "_", "__CF_USER_TEXT_ENCODING"):
        seen.pop(name, None)
    assert seen == machine.env | env


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ignored", [[], [signal.SIGPIPE, signal.SIGHUP], [signal.SIGXFSZ, signal.SIGINT]])
def test_ignored_and_blocked_signals(machine, call, ignored):
    def ignore():
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)

    def standard_signals(status):
        # glibc keeps signals 32 and 33 for itself.
        return [int(mask, 16) % 2**31 for mask in re.findall(rb"Sig(?:Ign|Blk):\t(\w+)", status)]

    direct = subprocess.check_output([CAT, "/proc/self/status"], preexec_fn=ignore)
    shimmed = machine.run(*call, env={"STAND_IN": f"exec {CAT} /proc/self/status"}, preexec_fn=ignore)
    assert standard_signals(shimmed.stdout) == standard_signals(direct) != []


def test_terminal(machine, call):
    ours, theirs = pty.openpty()
    env = {"STAND_IN": "[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && : </dev/tty && exit 9"}
    done = machine.run(*call, env=env, capture_output=False, preexec_fn=lambda: os.login_tty(theirs))
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 9


def test_closed_streams_stay_closed(machine, call):
    env = {"STAND_IN": "[ -e /dev/fd/0 ] || [ -e /dev/fd/1 ] || [ -e /dev/fd/2 ] || exit 9"}
    assert machine.run(*call, env=env, preexec_fn=lambda: os.closerange(0, 3)).returncode == 9


def test_death_by_signal(machine, call):
    for number in (signal.SIGPIPE, signal.SIGKILL):
        assert machine.run(*call, env={"STAND_IN": f"kill -{number:d} $$"}).returncode == -number


@pytest.mark.parametrize("name", ["TERM", "HUP", "INT", "QUIT", "USR1"])
def test_a_signal_to_the_gate_reaches_the_real_binary(machine, name):
    number = signal.Signals[f"SIG{name}"]
    script = f"trap 'exit 9' {name}; echo ready; for _ in {'x ' * 500}; do {SLEEP} 0.01; done"
    with subprocess.Popen(
        machine.argv("crontab", "-r"),
        env=machine.env | {"GATE": "spawn", "STAND_IN": script},
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(number)
        assert process.wait(10) == 9


def test_descriptors_can_be_handed_to_the_child(tmp_path, capfd):
    path = executable(tmp_path / "crontab", f"#!/bin/sh\n{CAT} - /dev/fd/9")
    with complete_file(b"table ") as table, complete_file(b"lock") as lock:
        assert run_real(Real("crontab", str(path), (), {}), fds={0: table, 9: lock}) == 0
    assert capfd.readouterr().out == "table lock"


def test_a_binary_that_cannot_start_gives_the_shells_status(tmp_path, capfd):
    (tmp_path / "plain").touch()
    statuses = [run_real(Real("crontab", str(tmp_path / name), (), {})) for name in ("gone", "plain")]
    assert statuses == [127, 126]
    assert capfd.readouterr().err.count("vitals: cannot run") == 2
