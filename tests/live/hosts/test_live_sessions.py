import json
import sys

import pytest

from tests.support.hosts import Claude, Codex, OpenCode, Pi
from tests.support.machine import Machine


@pytest.mark.parametrize("kind", [Claude, Codex, OpenCode, Pi])
def test_a_session_is_live_while_its_host_runs_and_not_after(home, kind):
    machine = Machine(home, real=True)
    host = kind(machine)
    during = host.project / "during.json"
    # Codex runs a login shell, which sets PATH anew.
    command = f"sleep 1; {sys.executable} -m vitals sessions --json > {during}"
    flags = ["--sandbox=danger-full-access"] if kind is Codex else []
    host.run([host.shell(command), {"text": "Done."}], *flags)
    assert [(row["live"], row["outcome"]) for row in json.loads(during.read_text())] == [(True, "working")]
    assert [(row["live"], row["outcome"]) for row in machine.json("sessions")] == [(False, "completed")]
