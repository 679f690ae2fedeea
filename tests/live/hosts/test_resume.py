"""A resumed session sends its history again, and must be paid for once."""

import pytest

from tests.support.hosts import Claude, Codex
from tests.support.machine import Machine


@pytest.mark.parametrize(("kind", "resume"), [(Claude, ["--continue"]), (Codex, ["resume", "--last"])])
def test_cost_follows_a_resumed_session(home, kind, resume):
    machine = Machine(home, real=True)
    host = kind(machine)
    first = host.run([{"text": "The first answer.", "usage": {"input": 100, "output": 20}}])
    assert machine.json("cost")["totals"]["total"] == 120

    second = host.run([{"text": "Done.", "usage": {"input": 7, "output": 3, "cache_read": 120}}], *resume)
    assert "The first answer." in second.sent()
    (session,) = machine.json("cost --by session")["rows"]
    for name in first.served:
        assert session[name] == first.served[name] + second.served[name]
