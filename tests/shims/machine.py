"""A machine whose schedulers are stand-ins. Its PATH never reaches a real one."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import vitals_shims
from vitals_shims.shims import COMMANDS, render

SHELLS = {"dash": ["dash"], "bash": ["bash", "--posix"], "busybox": ["busybox", "sh"]}

STAND_IN = '#!/bin/sh\neval "${STAND_IN:-echo real}"\n'

GATE = """
import os, sys
from vitals_shims import passthrough

def main():
    real = passthrough.from_shim(sys.argv[1:])
    if real.env.get("GATE") == "exec":
        passthrough.exec_real(real)
    if real.env.get("GATE") == "spawn":
        passthrough.exit_as(passthrough.run_real(real))
    print("gate")
"""


def table():
    """(class, command, arguments) for each line of commands.tsv."""
    lines = Path(__file__).with_name("commands.tsv").read_text().splitlines()[1:]
    rows = [(kind, shlex.split(line)) for kind, line, _ in (row.split("\t") for row in lines)]
    return [(kind, words[0], words[1:]) for kind, words in rows]


def shell_argv(name):
    program, *options = SHELLS[name]
    return [shutil.which(program) or pytest.skip(f"{program} is not installed"), *options]


def executable(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def make_python(folder, gate=None):
    """An interpreter in which `gate` is the source of vitals.shim_entry."""
    venv.create(folder, symlinks=True)
    if gate:
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
        add_gate(packages, gate)
    return str(folder / "bin/python")


def add_gate(packages, gate):
    (packages / "vitals").mkdir(parents=True)
    (packages / "vitals/__init__.py").touch()
    (packages / "vitals/shim_entry.py").write_text(gate)
    (packages / "vitals_shims").symlink_to(Path(vitals_shims.__file__).parent)


class Machine:
    def __init__(self, root, shell, python=sys.executable):
        self.root, self.shell = root, shell
        self.shims, self.bin = root / "shims", root / "bin"
        self.env = {"PATH": f"{self.shims}:{self.bin}", "HOME": os.environ["HOME"]}
        for command in COMMANDS:
            executable(self.bin / command, STAND_IN)
        self.use(python)

    def use(self, python):
        for command in COMMANDS:
            executable(self.shims / command, render(command, python))

    def argv(self, command, *args):
        return [*self.shell, str(self.shims / command), *args]

    def run(self, *words, env=None, **options):
        options = {"capture_output": True, "timeout": 20, "cwd": self.root, **options}
        return subprocess.run(self.argv(*words), env=self.env | (env or {}), **options)
