"""How the shim finds the real binary, and what it does when vitals is broken."""

import os
import shutil
import site
import subprocess
import sys

import pytest

from tests.shims.machine import GATE, add_gate, executable, make_python

READ, CHANGE = ("crontab", "-l"), ("crontab", "-r")
WHICH = {"STAND_IN": 'echo "$0"'}


def test_copies_links_and_odd_path_entries_never_lead_back_to_a_shim(machine):
    root, shim = machine.root, machine.shims / "crontab"
    for name in ("copy", "link", "hard", "folder", "plain"):
        (root / name).mkdir()
    shutil.copy(shim, root / "copy")
    shutil.copy(shim, root)
    (root / "link/crontab").symlink_to(root / "copy/crontab")
    (root / "hard/crontab").hardlink_to(shim)
    (root / "folder/crontab").mkdir()
    (root / "plain/crontab").write_text("not executable")
    path = (
        f":{machine.shims}/:{machine.shims}//:copy:{root}/link::hard:.:folder:plain:/missing:{machine.bin}/"
    )
    done = machine.run(*READ, env={"PATH": path, **WHICH})
    assert (done.stdout.decode(), done.stderr) == (f"{machine.bin}/crontab\n", b"")


@pytest.mark.parametrize("entry", ["", "-dash", "a b", "st*r", "it's", "new\nline"])
def test_the_real_binary_is_found_in_any_folder(machine, entry):
    executable(machine.root / entry / "crontab", "echo here")
    env = {"PATH": f"{machine.shims}:{entry}", "GATE": "spawn"}
    assert [machine.run(*call, env=env).stdout for call in (READ, CHANGE)] == [b"here\n"] * 2


@pytest.mark.parametrize("call", [READ, CHANGE])
def test_no_real_binary_is_exit_127(machine, call):
    done = machine.run(*call, env={"PATH": f"{machine.shims}:{machine.shims}/"})
    assert (done.returncode, done.stdout, done.stderr) == (127, b"", b"crontab: command not found\n")


def test_the_gate_is_told_the_command_the_real_path_and_what_was_inherited(machine):
    machine.use(str(executable(machine.root / "it's a/python", '#!/bin/sh\nshift 3; printf "[%s]" "$@"')))
    done = machine.run("crontab", "", "a b", env={"LC_CTYPE": "C"})
    assert done.stdout.decode() == f"[crontab][{machine.bin}/crontab][:=C][][a b]"


def test_the_working_folder_and_pythonpath_cannot_replace_the_gate(machine):
    add_gate(machine.root, "def main(): print('impostor')")
    assert machine.run(*CHANGE, env={"PYTHONPATH": str(machine.root)}).stdout == b"gate\n"


@pytest.mark.parametrize("fault", ["interpreter gone", "package gone", "package damaged", "other owner"])
def test_without_vitals_a_change_warns_and_a_read_is_silent(machine, bare_python, fault):
    if fault == "interpreter gone":
        machine.use("/missing/python")
    elif fault == "package gone":
        machine.use(bare_python)
    elif fault == "package damaged":
        machine.use(make_python(machine.root / "venv", "def main(:"))
    elif os.geteuid() == 0:
        os.chown(machine.shims / "crontab", 12345, -1)
    else:
        pytest.skip("only root can give a file away")
    env = {"STAND_IN": "echo real >&2; exit 7"}
    read, change = machine.run(*READ, env=env), machine.run(*CHANGE, env=env)
    assert (read.returncode, read.stderr) == (7, b"real\n")
    warning, after = change.stderr.decode().splitlines()
    assert (change.returncode, change.stdout, after) == (7, b"", "real")
    assert warning.startswith("vitals: ") and "not checked or journaled" in warning


def test_a_warning_that_nobody_reads_does_not_stop_the_change(machine, bare_python):
    reader, writer = os.pipe()
    os.close(reader)
    for python in ("/missing/python", bare_python):
        machine.use(python)
        done = machine.run(*CHANGE, capture_output=False, stdout=subprocess.PIPE, stderr=writer)
        assert (done.returncode, done.stdout) == (0, b"real\n")
    os.close(writer)


def test_an_error_inside_the_gate_does_not_run_the_real_binary(machine):
    machine.use(make_python(machine.root / "venv", "def main(): raise ImportError"))
    done = machine.run(*CHANGE)
    assert (done.returncode, done.stdout) == (1, b"")


def test_a_user_install_is_found_and_outranks_the_systems_packages(machine, monkeypatch):
    user_site = machine.root / "user's/site-packages"
    add_gate(user_site, GATE)
    python = make_python(machine.root / "venv", "def main(): print('older')")
    monkeypatch.setattr(site, "USER_SITE", str(user_site))
    monkeypatch.setattr(sys, "path", [*sys.path, str(user_site)])
    machine.use(python)
    assert machine.run(*CHANGE).stdout == b"gate\n"
