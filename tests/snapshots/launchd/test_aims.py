import os
import plistlib

import pytest

from vitals_snapshots.model import Scope
from vitals_snapshots.schedulers import launchd

OWN, SYSTEM = "launchd", "launchd:system"


@pytest.fixture(autouse=True)
def among_plists(mac, monkeypatch):
    mac.write("a", name="one")
    mac.write("b", name="two", fmt=plistlib.FMT_BINARY)
    os.mkfifo(mac.agents / "pipe.plist")
    monkeypatch.chdir(mac.agents)
    monkeypatch.setattr(os, "getuid", lambda: 501)
    monkeypatch.setattr(os, "geteuid", lambda: 501)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("load -w one.plist two.plist", Scope(OWN, ("a", "b"), reloads=True)),
        ("load -S Aqua -D user", Scope(OWN, ("*",), reloads=True)),
        ("unload .", Scope(OWN, ("a", "b"))),
        ("unload deleted.plist pipe.plist", Scope(OWN, ("deleted", "pipe"))),
        ("bootstrap gui/501 one.plist", Scope(OWN, ("a",), reloads=True)),
        ("bootstrap system one.plist", Scope(SYSTEM, ("a",), reloads=True)),
        ("bootout gui/501/ two.plist", Scope(OWN, ("b",))),
        ("bootout --wait user/501/a", Scope(OWN, ("a",))),
        ("bootout gui/501", Scope(OWN, ("*",))),
        ("bootout gui/502/a", Scope(None, ("a",))),
        ("bootout", Scope(OWN)),
        ("disable system/d", Scope(SYSTEM, ("d",))),
        ("enable login/100017/a", Scope(OWN, ("a",))),
        ("kickstart -kp pid/812/a", Scope(None, ("a",))),
        ("kill SIGTERM gui/501/a", Scope(OWN, ("a",), halts=True)),
        ("kill -9 gui/501/a", Scope(OWN, ("a",), halts=True)),
        ("stop list", Scope(OWN, ("list",), halts=True)),
        ("remove a", Scope(OWN, ("a",))),
        ("submit -l once -- /bin/echo -l x", Scope(OWN, ("once",))),
        ("setenv MODE fast", Scope(OWN)),
        ("asuser 501 launchctl unload one.plist", Scope(OWN, ("a",))),
        ("asuser 502 launchctl unload one.plist", Scope(None, ("a",))),
        ("bsexec 812 /bin/sh setup.sh", Scope(None)),
    ],
)
def test_scope(line, expected):
    assert launchd.scope(line.split()) == expected


def test_roots_older_verbs_act_on_the_system(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert launchd.scope(["unload", "one.plist"]) == Scope(SYSTEM, ("a",))
