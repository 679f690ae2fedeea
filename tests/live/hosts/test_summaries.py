"""The real service has a real host summarise a real turn."""

import json

import pytest

from tests.support.hosts import Claude, Codex
from tests.support.machine import Machine
from tests.support.service import has_run, running, until

SUMMARY = {"goal": "List files", "progress": "Listed", "next_step": "Nothing", "reply": None}
SECRET = "ghp" + "_" + "a1B2" * 9


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_a_turn_is_summarised_from_its_messages_alone(home, kind):
    machine = Machine(home, real=True)
    host, writer = kind(machine), Claude(machine)
    (home / ".config/vitals").mkdir(parents=True, exist_ok=True)
    (home / ".config/vitals/config.toml").write_text("[summaries]\nenabled = true\n")
    turn = host.run([host.shell("echo tool-$((6*7))"), {"text": "All listed."}], prompt=f"List with {SECRET}")
    assert "tool-42" in turn.results[0]

    with writer._model([{"text": json.dumps(SUMMARY), "when": "<messages>"}]) as (url, log):
        with running({**machine.env, **writer.offline, "ANTHROPIC_BASE_URL": url}):
            until(lambda: has_run("summary"), 90)
        sent = log.read_text()

    assert {step["name"]: step["error"] for step in machine.json("service status")["steps"]}[
        "summary"
    ] is None
    (session,) = machine.json("sessions")
    assert session["summary"].items() >= SUMMARY.items()
    assert ("All listed." in sent, "tool-42" in sent, SECRET in sent) == (True, False, False)
