import os
import sys

import pytest

from tests.installer.homes import put, tree
from vitals.cli.install import install, uninstall
from vitals_core.errors import UsageError, VitalsError
from vitals_core.paths import shim_dir


def test_a_dry_run_shows_a_safe_diff_and_changes_nothing(home, capsys):
    secret = "hunter" + "2222"
    put(home / ".bashrc", f"export API_TOKEN={secret}\necho \x1b[2J\n")
    before = tree(home)
    install(shims=True, yes=True, dry_run=True)
    output = capsys.readouterr().out
    assert " export API_TOKEN=***\n echo \\x1b[2J\n+if [ -r" in output
    assert secret not in output
    assert tree(home) == before


def test_without_a_terminal_nothing_changes_until_yes(home, capsys):
    with pytest.raises(UsageError, match="--yes"):
        install(shims=True)
    assert tree(home) == {}
    install(shims=True, yes=True)
    assert '. "$HOME/.local/share/vitals/path.sh"' in capsys.readouterr().out
    installed = tree(home)
    install(shims=True, yes=True)
    with pytest.raises(UsageError, match="--yes"):
        uninstall(purge=True)
    assert tree(home) == installed
    uninstall(yes=True, purge=True)
    assert tree(home) == {}


def test_a_terminal_is_asked(home, monkeypatch):
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        keys.write(b"n\n")
        with pytest.raises(VitalsError, match="nothing changed"):
            install(shims=True)
        assert tree(home) == {}
        keys.write(b"y\n")
        install(shims=True)
    assert (shim_dir() / "crontab").exists()
