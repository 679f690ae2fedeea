import os
import plistlib
import subprocess

import pytest

from tests.support import launchctl
from vitals_snapshots.schedulers.launchd import state


class Mac:
    """Scratch plist folders, and a PATH that holds only the stand-in."""

    def __init__(self, root, home):
        self.bin = root / "bin"
        self.agents = home / "Library" / "LaunchAgents"
        self.library = root / "Library"
        self.gui = f"gui/{os.getuid()}"

    def boot(self, **settings):
        self.launchd = launchctl.install(self.bin, **settings)

    def ctl(self, *args):
        return subprocess.run([self.bin / "launchctl", *args], capture_output=True, text=True)

    def write(self, label, name=None, folder=None, fmt=plistlib.FMT_XML, **keys):
        path = (folder or self.agents) / f"{name or label}.plist"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(plistlib.dumps({"Label": label, "Program": "/usr/bin/true", **keys}, fmt=fmt))
        path.chmod(0o644)
        return path

    def load(self, label, domain=None, **keys):
        path = self.write(label, **keys)
        self.ctl("bootstrap", domain or self.gui, path).check_returncode()
        return path


@pytest.fixture
def mac(tmp_path, home, monkeypatch):
    machine = Mac(tmp_path, home)
    machine.boot()
    monkeypatch.setenv("PATH", str(machine.bin))
    monkeypatch.setattr(state, "LIBRARY", str(machine.library))
    return machine
