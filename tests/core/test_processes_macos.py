"""The paths that macOS takes, run here with the real psutil."""

import os
import subprocess
import time
from types import SimpleNamespace

import psutil
import pytest

from vitals_core import processes


@pytest.fixture(autouse=True)
def as_on_macos(monkeypatch):
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="darwin"))


@pytest.fixture
def child():
    with subprocess.Popen(["cat", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as running:
        running.stdin.write(b"\n")
        running.stdout.readline()
        yield running


def test_names_arguments_and_ancestors(child):
    found = processes.process(child.pid)
    assert (found.name, found.parent) == ("cat", os.getpid())
    assert processes.command_line(child.pid) == ["cat", "-"]
    assert processes.is_alive(child.pid, found.start) and not processes.is_alive(child.pid, found.start - 1)
    assert [each.pid for each in processes.lineage()[:2]] == [os.getpid(), os.getppid()]
    assert abs(processes.clock() - time.time()) < 60


@pytest.mark.parametrize("pid", [-1, 10**30])
def test_a_number_that_is_no_pid(pid):
    assert processes.process(pid) is None


@pytest.mark.parametrize(
    "error", [psutil.AccessDenied(), OSError(0, "sysctl"), SystemError(), RuntimeError()]
)
def test_a_process_that_cannot_be_read_is_still_alive(child, monkeypatch, error):
    def fail(self):
        raise error

    start = processes.process(child.pid).start
    monkeypatch.setattr(psutil.Process, "cmdline", fail)
    monkeypatch.setattr(psutil.Process, "name", fail)
    assert processes.command_line(child.pid) == []
    assert processes.is_alive(child.pid, start)


def test_a_program_named_after_its_version_goes_by_the_name_it_was_started_with(child, monkeypatch):
    monkeypatch.setattr(psutil.Process, "name", lambda self: "2.1.7")
    assert processes.process(child.pid).name == "cat"


def test_setting_the_clock_does_not_make_a_process_another(child, monkeypatch):
    start, real = processes.process(child.pid).start, psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda self: real(self) + 37.5)
    assert processes.is_alive(child.pid, start)
