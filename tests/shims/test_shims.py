import os
import shutil
import subprocess

import pytest

from tests.shims.machine import STAND_IN, executable
from vitals_shims.real import is_our_shim
from vitals_shims.shims import COMMANDS, remove_shims, render, shim_interpreter, write_shims

SHELLCHECK = shutil.which("shellcheck")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for command in ("crontab", "systemctl"):
        executable(tmp_path / "bin" / command, STAND_IN)
    monkeypatch.setenv("PATH", f"{tmp_path}/data/shims:{tmp_path}/bin")
    return tmp_path / "data/shims"


def test_only_commands_that_the_machine_has_are_shimmed(folder, tmp_path):
    assert write_shims(folder, "/python") == ["crontab", "systemctl"]
    assert is_our_shim(folder / "crontab")
    assert subprocess.check_output([folder / "crontab", "-l"]) == b"real\n"
    (tmp_path / "bin/crontab").unlink()
    assert write_shims(folder, "/python") == ["systemctl"]
    assert os.listdir(folder) == ["systemctl"]


def test_a_shim_is_rewritten_only_if_it_differs(folder):
    shim = folder / "crontab"
    write_shims(folder, "/python")
    inode = shim.stat().st_ino
    write_shims(folder, "/python")
    assert shim.stat().st_ino == inode
    shim.chmod(0o644)
    write_shims(folder, "/python")
    assert os.access(shim, os.X_OK)
    write_shims(folder, "/other")
    assert shim_interpreter(shim) == "/other"


def test_a_strangers_files_are_left_alone(folder):
    executable(folder / "crontab", "mine")
    (folder / "launchctl").symlink_to("/missing")
    assert write_shims(folder, "/python") == ["systemctl"]
    assert remove_shims(folder) == ["systemctl"]
    assert sorted(os.listdir(folder)) == ["crontab", "launchctl"]
    assert (folder / "crontab").read_text() == "mine"
    assert shim_interpreter(folder / "crontab") is None


def test_a_missing_folder_has_nothing_to_remove(folder):
    assert remove_shims(folder) == []
    assert shim_interpreter(folder / "crontab") is None


@pytest.mark.parametrize("python", ["/a b/it's/$(x)/\"py\\", "/new\nline", "/@COMMAND@/\udcff/é"])
def test_any_interpreter_path_can_be_read_back(folder, python):
    write_shims(folder, python)
    assert [shim_interpreter(path) for path in folder.iterdir()] == [python] * 2


@pytest.mark.skipif(not SHELLCHECK, reason="shellcheck is not installed")
@pytest.mark.parametrize("command", COMMANDS)
def test_shellcheck_finds_nothing(command):
    done = subprocess.run([SHELLCHECK, "-"], input=render(command, "/python"), text=True, capture_output=True)
    assert (done.returncode, done.stdout) == (0, "")
