import json
import subprocess
import sys
from pathlib import Path

import pytest

from vitals_agents.health.runners import Run, runs_in, selection
from vitals_agents.health.signals import failing_tests, risk

# What each runner printed for three passing and two failing tests.
RECORDED = json.loads(Path(__file__).with_name("runner_output.json").read_text())


@pytest.mark.parametrize("command", RECORDED)
def test_counts_in_recorded_output(command):
    (run,) = runs_in(RECORDED[command].replace("\n", "\r\n"))
    is_quiet_go = command.startswith("go") and " -v " not in command
    assert command.startswith(run.runner)
    assert (run.passed, run.failed) == (None if is_quiet_go else 3, 2)


@pytest.mark.parametrize("flag", ["-q", "-v"])
def test_counts_in_real_pytest_output(tmp_path, flag):
    (tmp_path / "test_a.py").write_text("def test_a(): pass\ndef test_b(): 1/0\ndef test_c(missing): pass\n")
    argv = [sys.executable, "-m", "pytest", "--color=yes", flag]
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    output = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True).stdout
    assert runs_in(output) == [Run("pytest", "", 1, 2)]


def test_only_what_chooses_tests_tells_runs_apart():
    assert selection("timeout 60 .venv/bin/python -m pytest -q tests 2>&1 | tail -5") == "pytest tests"
    assert selection("pytest --tb=short tests; git add tests") == "pytest tests"
    assert selection("pytest --tb short tests | tail") == "pytest tests"
    assert selection("sed -i 's/a(test)/b|test/' x.py && pytest tests") == "pytest tests"
    assert selection("python3 - <<'E'\nfix(test)\nE\npytest tests") == "pytest tests"
    assert selection("pytest tests -k 'a|b'") != selection("pytest tests -k 'a|c'")
    assert selection("cat test.log | tail") is None


@pytest.mark.parametrize(
    ("failures", "score"),
    [([3, 0], 100), ([5, 2], 90), ([2], 75), ([0, 1], 60), ([4, 1, 3], 45), ([0, 9], 0)],
)
def test_the_trend_sets_the_score(failures, score):
    assert failing_tests([Run("jest", "", 9, n, at) for at, n in enumerate(failures)]).score == score


def test_a_wider_run_is_no_rise_and_a_narrow_pass_is_no_cure():
    runs = [Run("pytest", "one", 1, 0, 1), Run("pytest", "all", 50, 6, 2), Run("pytest", "one", 1, 0, 3)]
    assert failing_tests(runs).score == 75
    assert failing_tests([*runs, Run("pytest", "all -x", 56, 0, 4)]).score == 100


def test_risk_bands():
    assert [risk(n) for n in (75, 74, 50, 49, 25, 24)] == [
        "low",
        "medium",
        "medium",
        "high",
        "high",
        "critical",
    ]
