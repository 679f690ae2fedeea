"""`vitals review` against stand-in hosts."""

import json
import signal
import subprocess
import sys
import time

import pytest

from tests.agents.actions.test_excerpt import log
from vitals_agents.actions import model
from vitals_core import processes

REPORT = {"asked": "Fix it.", "happened": "Fixed.", "findings": ["No test ran."], "suggestions": ["Test."]}
LINGER = 'sleep 60 & echo $! > "$HOME/child.tmp"; mv "$HOME/child.tmp" "$HOME/child"'


@pytest.fixture(autouse=True)
def session(home):
    log(home, "Fix it.", "Fixed.")


def stand_in(machine, reply=REPORT, then='cat "$HOME/reply"', name="claude"):
    (machine.home / "reply").write_text(reply if isinstance(reply, str) else json.dumps(reply))
    machine.program(name, f'#!/bin/sh\ncat > "$HOME/asked"; env > "$HOME/env"\n{then}\n')


def configure(home, text):
    (home / ".config/vitals").mkdir(parents=True, exist_ok=True)
    (home / ".config/vitals/config.toml").write_text(text)


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def child_ends(home):
    eventually(lambda: processes.process(int((home / "child").read_text())) is None)


def test_a_dry_run_needs_no_host_and_prints_what_is_then_sent(machine, home):
    promised = machine.ok("vitals review aaaa --dry-run")
    assert "no host to ask" in machine.sh("vitals review aaaa").stderr
    stand_in(machine, f"Here [1] it is:\n```json\n{json.dumps(REPORT)}\n```", f'{LINGER}; cat "$HOME/reply"')
    assert "1. No test ran." in machine.ok("vitals review aaaa", CLAUDECODE="1", CODEX_THREAD_ID="x")
    assert (home / "asked").read_text() == promised
    assert not {"CLAUDECODE=1", "CODEX_THREAD_ID=x"} & set((home / "env").read_text().splitlines())
    assert machine.json("review aaaa --show").items() >= REPORT.items()
    assert [path.stat().st_mode & 0o777 for path in (machine.state / "reviews").iterdir()] == [0o600]
    child_ends(home)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo Looks fine.", "wrong shape: it holds no JSON. It began: Looks fine"),
        ("""echo '{"asked": "a"}'""", "missing required field `happened`"),
        ("""echo '{"asked": "a", "happened": "b", "findings": [1], "suggestions": []}'""", "$.findings[0]"),
        ("true", "empty reply"),
        ("echo Please log in >&2; exit 3", "Claude Code failed (exit 3): Please log in."),
        ("head -c 2000000 /dev/zero", "more than 1 MiB"),
    ],
)
def test_a_failure_is_explained_and_keeps_the_earlier_report(machine, script, words):
    stand_in(machine)
    earlier = machine.json("review aaaa")
    stand_in(machine, then=script)
    done = machine.sh("vitals review aaaa")
    assert (done.returncode, done.stdout) == (1, "")
    assert words in done.stderr
    assert machine.json("review aaaa --show") == earlier


def test_the_configured_host_is_never_replaced_by_another(machine, home):
    stand_in(machine)
    configure(home, '[review]\nhost = "codex"')
    assert "`codex` is not on PATH" in machine.sh("vitals review aaaa").stderr
    assert not (home / "asked").exists()
    assert machine.json("review aaaa --host claude")["reviewer"] == "claude-code"


def test_the_time_limit_ends_the_hosts_children_too(machine, home):
    stand_in(machine, then=f"trap '' TERM; {LINGER}; wait")
    configure(home, '[review]\ntimeout = "2s"')
    assert "did not answer within 2" in machine.sh("vitals review aaaa").stderr
    child_ends(home)


def test_the_host_does_not_outlive_a_killed_vitals(machine, home):
    stand_in(machine, then=f"{LINGER}; wait")
    env = machine.env | {"TMPDIR": str(home)}
    with subprocess.Popen([sys.executable, "-m", "vitals", "review", "aaaa"], env=env) as vitals:
        eventually((home / "child").exists)
        vitals.send_signal(signal.SIGKILL)
    child_ends(home)


def test_a_reply_is_redacted_bounded_and_inert(machine):
    token = "ghp" + "_" + "a1B2" * 9
    stand_in(
        machine, REPORT | {"asked": f"\x07\x1b[2J{token}", "findings": [f"{n} " * 5000 for n in range(40)]}
    )
    report = machine.json("review aaaa")
    assert report["asked"] == "\\x07***"
    assert (len(report["findings"]), len(report["findings"][0])) == (12, 1500)


def test_only_the_session_that_grok_saved_for_the_review_is_removed(machine, home):
    (home / ".grok/sessions/%2Fwork/one").mkdir(parents=True)
    save = 'mkdir -p "$HOME/.grok/sessions/$(pwd | sed s,/,%2F,g)/two" && cat "$HOME/reply"'
    stand_in(machine, then=save, name="grok")
    assert machine.json("review aaaa")["reviewer"] == "grok"
    assert [path.name for path in (home / ".grok/sessions").iterdir()] == ["%2Fwork"]


def test_reports_become_suggestions_and_one_starts_an_agent(machine, home):
    assert "no reports to condense" in machine.sh("vitals review --condense").stderr
    (home / "project").mkdir()
    stand_in(machine)
    machine.ok("vitals review aaaa")
    items = [{"text": "Add a test.", "reports": [1], "project": "/"}, {"text": "Rest.", "reports": [7]}]
    stand_in(machine, {"suggestions": items})
    promised = machine.ok("vitals review --condense --dry-run")
    placed, loose = found = machine.json("review --condense")
    assert "No test ran." in promised == (home / "asked").read_text()
    assert machine.json("review --suggestions") == found
    assert (placed["project"], loose["project"]) == (str(home / "project"), None)
    assert "--project" in machine.sh(f"vitals review --start {loose['id']}").stderr
    assert "no suggestion has the id" in machine.sh("vitals review --start zz").stderr

    machine.program("claude", '#!/bin/sh\n{ pwd; cat; } > "$HOME/part"; mv "$HOME/part" "$HOME/started"\n')
    machine.sh(f"vitals review --start {placed['id']}")
    eventually((home / "started").exists)
    assert (home / "started").read_text().splitlines() == [str(home / "project"), "Add a test."]


@pytest.mark.parametrize(
    ("settings", "locale", "code"),
    [
        ("", "C.UTF-8", "en"),
        ("", "pt_BR.UTF-8", "pt-BR"),
        ('dashboard.language = "zh_CN"', "pt_BR", "zh-CN"),
        ('dashboard.language = "zh-CN"\nreview.language = "de"', "pt_BR", "de"),
    ],
)
def test_the_language(home, monkeypatch, settings, locale, code):
    configure(home, settings)
    monkeypatch.setenv("LC_ALL", locale)
    assert model.language() == code
