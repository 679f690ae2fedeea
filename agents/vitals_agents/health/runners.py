"""Read test counts from what pytest, jest, vitest, go test and cargo test print."""

import re
from typing import NamedTuple

BY_HAND = "by hand"


class Run(NamedTuple):
    """Runs are compared only if `runner` and `selection` are equal. Quiet go test names no passing tests."""

    runner: str
    selection: str
    passed: int | None
    failed: int
    time: float = 0


_COLOUR = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)")
_PYTEST = re.compile(
    r"(?m)^=* ?((?:\d{1,9} [a-z]+(?: [a-z]+)?(?:, )?)+) in [\d.]+ ?s(?:econds)?\b[ ():\d=]*$"
)
_JEST = re.compile(r"(?m)^(?:Test Suites: +(.*)\n)?Tests: +(.*\d total)")
_VITEST = re.compile(r"(?m)^(?: *Test Files  (.*)\n)? *Tests  (\d.*\(\d+\)|no tests)")
_CARGO = re.compile(r"(?m)^test result: (?:ok|FAILED)\. (.*)")
_GO_PACKAGE = re.compile(r"(?m)^(ok|FAIL) *\t\S+\s+(?:[\d.]+s|\(cached\)|\[(?:build|setup) failed\])")
_GO_TEST = re.compile(r"(?m)^--- (PASS|FAIL): \S+ \(")

_TESTING = re.compile(r"(?i)test|jest|\b(?:tox|nox|check|ci|verify|npm t)\b|\bmake\b")
_ONLY_READS = {
    *("#", "source", "."),
    *("cat", "tail", "head", "grep", "rg", "sed", "awk", "less", "echo", "printf", "git", "gh", "ls", "find"),
    *("tee", "wc", "cd", "sleep", "rm", "mkdir", "cp", "mv", "touch", "test", "sort", "diff", "export"),
}
_HERE_DOCUMENT = re.compile(r"(?ms)<<-? *['\"]?(\w+)['\"]?([^\n]*)\n.*?^\s*\1$")
_QUOTED = r"""'[^']*+'|"(?:[^"\\]|\\.)*+["]"""
_REDIRECTION = re.compile(rf"({_QUOTED})|(?:\b\d|&)?>>?(?:&\d| *[^\s;&|)]+)")
_STEP = re.compile(rf"(?:{_QUOTED}|[^;&|\n()])++")
_VALUED = re.compile(r"(--(?:tb|reporter|durations)) +")
_PRESENTATION = re.compile(
    r"-[qvs]+|-r[a-zA-Z]|--(?:verbose|quiet|silent|no-header|no-colou?r|colors|nocapture|disable-warnings)"
    r"|--(?:tb|color|reporter|durations)(?:=.*)?|(?:NO|FORCE)_COLOR=.*|-count=1|--"
)
_LAUNCHER = re.compile(r"^(?:timeout \S+ |time |npx |(?:uv|poetry) run |\S*python[\d.]* -m |\S*/bin/)+")


def selection(command: str) -> str | None:
    """What chooses the tests, without what only changes how they print. None if it runs no tests."""
    if not _TESTING.search(command):
        return None
    bare = _HERE_DOCUMENT.sub(r"\2", command[:50_000]).replace("\\\n", " ")
    bare = _VALUED.sub(r"\1=", _REDIRECTION.sub(r"\1", bare))
    folder, steps = "", []
    for step in _STEP.findall(bare):
        words = [word.strip("\"'") for word in step.split() if not _PRESENTATION.fullmatch(word)]
        if words[:1] == ["cd"]:
            folder = " ".join(words) + " && "
        elif words and words[0] not in _ONLY_READS and _TESTING.search(text := " ".join(words)):
            steps.append(folder + _LAUNCHER.sub("", text))
    return "; ".join(dict.fromkeys(steps)) or None


def runs_in(output: str, chosen: str = "", time: float = 0) -> list[Run]:
    text = _COLOUR.sub("", output).replace("\r\n", "\n")
    counts = {
        "pytest": [
            (_count(line, "passed"), _count(line, "failed") + _count(line, "error"))
            for line in _PYTEST.findall(text)
            if re.search(r"\d (?:passed|failed|error)", line)
        ][-1:],
        "jest": [_with_files(*found) for found in _JEST.findall(text)],
        "vitest": [_with_files(*found) for found in _VITEST.findall(text)],
        "cargo test": [(_count(line, "passed"), _count(line, "failed")) for line in _CARGO.findall(text)],
    }
    runs = [
        Run(runner, chosen, sum(passed for passed, _ in found), sum(failed for _, failed in found), time)
        for runner, found in counts.items()
        if any(map(any, found))
    ]
    if packages := _GO_PACKAGE.findall(text):
        tests = _GO_TEST.findall(text)
        failed = max(tests.count("FAIL"), packages.count("FAIL"))
        runs.append(Run("go test", chosen, tests.count("PASS") or None, failed, time))
    return runs


def _count(line: str, word: str) -> int:
    found = re.search(rf"(\d{{1,9}}) {word}", line)
    return int(found[1]) if found else 0


def _with_files(files: str, tests: str) -> tuple[int, int]:
    """A file that does not load fails without any test failing."""
    return _count(tests, "passed"), max(_count(tests, "failed"), _count(files, "failed"))
