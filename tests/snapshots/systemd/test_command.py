import shlex

import pytest

from vitals_snapshots.model import Scope
from vitals_snapshots.schedulers.systemd import scope


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("stop --use foo a.timer 'b*'", Scope("systemd", ("foo.service", "a.timer", "b*"), halts=True)),
        (
            "--user --system restart my.app timer",
            Scope("systemd:system", ("my.app.service", "timer.service")),
        ),
        ("--global enable /srv/a.timer", Scope("systemd:global", ("a.timer",))),
        ("--user disable t@.timer", Scope("systemd", ("t@.timer", "t@*.timer"))),
        ("start /mnt/my-disk 'a b'", Scope("systemd:system", ("mnt-my\\x2ddisk.mount", "a\\x20b.service"))),
        ("--user set-property a CPUWeight=5", Scope("systemd", ("a.service",))),
        ("--user add-wants timers.target a.timer", Scope("systemd", ("a.timer",))),
        ("--user set-environment A=1", Scope("systemd")),
        ("--user preset-all", Scope("systemd", ("*",))),
        ("--user daemon-reload", Scope("systemd", reloads=True)),
        ("--user -M alice@ kill a", Scope(None, ("a.service",), halts=True)),
        ("--root=/mnt enable a", Scope(None, ("a.service",))),
    ],
)
def test_scope(line, expected):
    assert scope(shlex.split(line)) == expected
