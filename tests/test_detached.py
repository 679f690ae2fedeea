import subprocess
import sys
from pathlib import Path

import pytest

from vitals_gatekeeper.gate import callers


def test_the_suite_is_nobodys_agent():
    assert callers.current().kind == "person"


@pytest.mark.parametrize(("chosen", "status"), [("test_the_suite_is_nobodys_agent", 0), ("no_such_test", 4)])
def test_an_agent_may_run_the_suite_and_gets_its_status(tmp_path, chosen, status):
    host = tmp_path / "claude"
    host.symlink_to("/bin/sh")
    suite = [sys.executable, "-m", "pytest", "-q", f"{__file__}::{chosen}"]
    done = subprocess.run(
        [host, "-c", '"$@"; exit $?', "sh", *suite], cwd=Path(__file__).parents[1], capture_output=True
    )
    assert done.returncode == status, done.stdout
