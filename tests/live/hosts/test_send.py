"""A message resumes the right session of a real host exactly once."""

import contextlib
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.hosts import Claude, Codex, OpenCode, Pi
from tests.support.machine import Machine

MESSAGE = "--help me: carry on with $HOME and `plums`"


def session_of(host, prompt):
    before = {row["id"] for row in host.machine.json("sessions")}
    host.run([{"text": "Noted."}], prompt=prompt)
    (name,) = {row["id"] for row in host.machine.json("sessions")} - before
    return name


@contextlib.contextmanager
def model(host, turns):
    """The variables that lead a host with no flags of ours to the model, and what the model was asked."""
    with host._model(turns) as (url, log):
        arguments, variables = host.start(url)
        if isinstance(host, Codex):
            settings = [word.removeprefix("--config=") for word in arguments if word.startswith("--config=")]
            (host.machine.home / ".codex/config.toml").write_text("\n".join(settings))

        def asked():
            records = map(json.loads, log.read_bytes().split(b"\n")[:-1])
            return [json.dumps(record) for record in records if host.is_scripted(record)]

        yield host.offline | variables, asked


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def ledger_record(home):
    (path,) = (home / ".local/share/vitals/messages").glob("*.json")
    return json.loads(path.read_text())


@pytest.mark.parametrize("kind", [Claude, Codex, Pi, OpenCode])
def test_racing_senders_resume_the_right_session_once(home, kind):
    host = kind(machine := Machine(home, real=True))
    wanted = session_of(host, "Remember apricots.")
    session_of(host, "Remember bananas.")
    with model(host, [{"text": "Going on."}] * 3) as (env, asked):
        machine.ok(f"vitals send {wanted} - --at 0s", stdin=MESSAGE.encode(), **env)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda _: machine.ok("vitals send --due", **env), range(2)))
        until(lambda: not machine.json("send --list")[0]["working"])
        (message,) = machine.json("send --list")
        assert (message["state"], message["detail"], message["text"]) == ("delivered", "", None)
        (request,) = asked()
    assert request.count(MESSAGE) == 1
    assert "apricots" in request
    assert "bananas" not in request
    assert len(machine.json("sessions")) == 2


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_a_sender_killed_midway_is_proven_by_the_log_and_not_repeated(home, kind):
    host = kind(machine := Machine(home, real=True))
    name = session_of(host, "Remember apricots.")
    with model(host, [{"text": "Going on.", "pause": 0.7}, {"text": "Again?"}]) as (env, asked):
        machine.ok(f"vitals send {name} - --at 0s", stdin=MESSAGE.encode(), **env)
        with ThreadPoolExecutor() as pool:
            pool.submit(machine.ok, "vitals send --due", **env)
            until(lambda: len(ledger_record(home)["holders"]) == 2)
            os.kill(ledger_record(home)["holders"][0][0], signal.SIGKILL)
        assert "still busy" in machine.sh(f"vitals send {name} Another", **env).stderr
        until(lambda: machine.json("send --list")[0]["state"] != "sending")
        assert machine.json("send --due", **env) == []
        (message,) = machine.json("send --list")
        assert message["state"] == "delivered"
        assert "sender stopped" in message["detail"]
        (request,) = asked()
    assert request.count(MESSAGE) == 1


def test_a_resumed_agent_gets_no_extra_permission(home):
    claude = Claude(machine := Machine(home, real=True))
    name = session_of(claude, "Remember apricots.")
    (home / ".claude/settings.json").write_text(json.dumps({"permissions": {"defaultMode": "default"}}))
    with model(claude, [claude.shell(f"touch {home}/made"), {"text": "Refused."}]) as (env, asked):
        assert machine.json(f"send {name} Go --wait", **env)["state"] == "delivered"
        assert len(asked()) == 2
    assert not (home / "made").exists()


def test_a_handover_tells_the_new_host_the_story_and_no_secret(home):
    machine = Machine(home, real=True)
    claude, codex = Claude(machine), Codex(machine)
    secret = "plum" + "-jam-4711-xyz"
    (claude.project / ".env").write_text(f"DB_PASSWORD={secret}\n")
    name = session_of(claude, f"Remember apricots and {secret}.")
    with model(codex, [{"text": "Taking over."}]) as (env, asked):
        message = machine.json(f"send {name} 'Finish it.' --to codex --wait", **env)
        (request,) = asked()
    assert "apricots" in request
    assert "Finish it." in request
    assert secret not in request
    assert [message["new_session"]] == [row["id"] for row in machine.json("sessions --host codex")]


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_of_two_commands_at_once_one_is_sent(home, kind):
    host = kind(machine := Machine(home, real=True))
    name = session_of(host, "Remember apricots.")
    with model(host, [{"text": "Going on.", "pause": 0.5}] * 2) as (env, asked), ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda n: machine.sh(f"vitals send {name} Text{n} --wait", **env), range(2)))
        assert sorted(run.returncode for run in runs) == [0, 1]
        assert len(asked()) == 1
