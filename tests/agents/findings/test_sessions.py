import itertools
import json
import os
import subprocess
import sys
import time

import pytest

from tests.support.ledger import Ledger
from vitals.reports import burnout as burnout_report
from vitals.reports import sessions as report
from vitals_agents import paseo
from vitals_agents.findings import burnout, liveness, sessions
from vitals_agents.findings.liveness import Candidate, Running, Seen
from vitals_agents.findings.sessions import flags
from vitals_agents.hosts import by_name
from vitals_core.errors import VitalsError

NOW = time.time()
DAY = 86400
LOOK = liveness.look


class Story(Ledger):
    """A step is a mark's kind, "reply", or a call as `kind:outcome`, with no outcome if none came."""

    numbers = itertools.count(10**6)

    def tell(self, name, steps, ago=3600, host="claude-code", same=False, **columns):
        session = self.session(name, host, **{"cwd": "/nowhere/app"} | columns)
        self.add(session, steps, ago, same)
        return session

    def add(self, session, steps, ago, same=False):
        steps = steps.split()
        for index, step in enumerate(steps):
            key, at = next(self.numbers), NOW - ago - len(steps) + index
            row = {"key": key, "time": at, "offset": key, "rank": 0, "file": 0}
            kind, is_call, outcome = step.partition(":")
            if is_call or step == "reply":
                request = self.request(session=session, time=at, input=10, output=1)
            if is_call:
                digest = 1 if same else key
                call = {"tool": kind.title(), "kind": kind, "digest": digest, "shape": digest}
                self._insert("calls", row | call | {"session": session, "request": request})
                if outcome:
                    result = {"time": at + 0.5, "outcome": outcome, "digest": digest, "size": 9}
                    self._insert("results", row | result)
            elif step != "reply":
                self._insert("marks", row | {"session": session, "kind": kind})

    def listed(self, **options):
        return sessions.listing(self.db, NOW, **options)


@pytest.fixture
def story(monkeypatch):
    monkeypatch.setattr(liveness, "look", Seen)
    return Story()


@pytest.mark.parametrize(
    ("steps", "outcome", "stuck", "need"),
    [
        ("prompt " + "shell:ok " * 300 + "reply done", "completed", [], "unread"),
        ("prompt reply asked", "completed", [], "question"),
        ("prompt reply asked prompt reply done", "completed", [], "unread"),
        ("prompt question:", "unfinished", [], "question"),
        ("prompt shell:denied reply done", "completed", [], "permission"),
        ("prompt shell:denied interrupted", "interrupted", [], None),
        ("prompt limited", "limited", [], "limit"),
        ("prompt error", "failed", [], "error"),
        ("prompt error prompt error prompt error", "stuck", ["errors"], "error"),
        ("prompt error error reply done prompt error", "failed", [], "error"),
        ("prompt " + "shell:failed " * 5, "stuck", ["errors"], None),
        ("prompt " + "shell:failed " * 5 + "shell:ok reply done", "completed", [], "unread"),
        ("prompt " + "shell:failed " * 5 + "prompt reply done", "completed", [], "unread"),
        ("prompt shell:", "stuck", ["unreturned"], None),
        ("prompt shell: interrupted", "interrupted", [], None),
        ("prompt shell: shell:ok reply", "unknown", [], None),
        ("prompt shell:ok", "unfinished", [], None),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_session_is_judged_by_how_it_ends(story, steps, outcome, stuck, need):
    story.tell("one", steps)
    (found,) = story.listed()
    assert (found.outcome, [reason.kind for reason in found.stuck]) == (outcome, stuck)
    assert (found.needs_you and found.needs_you.kind) == need


def test_a_loop_counts_only_while_it_stands(story):
    session = story.tell("one", "prompt " + "shell:failed " * 25, same=True)
    assert "loop" in [reason.kind for reason in story.listed()[0].stuck]
    story.add(session, "edit:ok " + "shell:ok " * 20 + "reply done", 100)
    assert story.listed()[0].stuck == []


def test_a_call_just_made_is_work_and_its_session_may_be_live(story):
    story.tell("one", "prompt shell:", ago=5)
    assert [(each.outcome, each.live) for each in story.listed()] == [("working", None)]


def test_a_host_that_logs_no_results_has_no_hung_calls_and_no_zero_tokens(story):
    story.tell("one", "prompt shell:", host="cursor")
    (row,) = report.report(story.db, NOW)
    assert (row["outcome"], row["stuck"], row["tokens"], row["live"]) == ("unknown", [], None, None)


def test_subagents_fold_into_their_root_and_chores_are_not_runs(story):
    root = story.tell("abc", "prompt agent:ok reply done")
    child = story.tell("abc/x1", "prompt shell:", ago=4000, parent=root, agent_type="Explore")
    chore = story.tell("abc/x2", "reply", ago=4000, parent=root, agent_type="compact")
    (found,) = story.listed()
    assert (found.subagents, found.tokens, found.stuck) == (1, 44, [])
    assert sessions.family(story.db, root) == [root, child, chore]
    assert [sessions.resolve(story.db, typed) for typed in ("AB", "last", "x1")] == [root, root, child]
    for typed, words in (("x", "could be 2"), ("%", "no session"), ("", "no session")):
        with pytest.raises(VitalsError, match=words):
            sessions.resolve(story.db, typed)


def test_a_circle_of_parents_is_listed_once(story):
    first = story.tell("a", "reply")
    story.db.execute(
        "UPDATE sessions SET parent = ? WHERE id = ?", (story.tell("b", "reply", parent=first), first)
    )
    assert [each.tokens for each in story.listed()] == [22]


def test_filters_and_old_sessions(story):
    story.tell("new", "prompt reply done")
    story.tell("old", "prompt reply done", ago=30 * DAY, cwd="/nowhere/application")
    story.tell("asks", "prompt reply asked", ago=40 * DAY, host="codex")

    def names(**options):
        return [each.name for each in story.listed(**options)]

    assert names(project="/nowhere/app") == ["new", "asks"]
    assert names(since=NOW - 35 * DAY, until=NOW - DAY) == ["old"]
    assert names(hosts=["codex"]) == ["asks"]
    assert sessions.counts(story.db, NOW, None) == (3, 3, 0, 1, 3)
    assert sessions.counts(story.db, NOW, NOW - 50 * DAY).needs_you == 2


def test_a_session_dated_in_the_future_is_not_recent(story):
    story.tell("now", "prompt reply done", ago=-5)
    story.tell("ahead", "prompt reply asked", ago=-900 * DAY)
    assert sessions.counts(story.db, NOW, NOW - 7 * DAY) == (1, 1, 0, 1, 1)
    assert [each.name for each in story.listed() if each.needs_you] == ["now"]


def test_new_activity_undoes_read_and_archived(story):
    session = story.tell("one", "prompt reply done")
    sessions.mark_read(story.listed())
    sessions.archive(story.listed())
    assert [(s.read, s.archived, s.needs_you) for s in story.listed()] == [(True, True, None)]
    sessions.unarchive(story.listed())
    assert [(s.read, s.archived) for s in story.listed()] == [(True, False)]
    sessions.archive(story.listed())
    story.add(session, "prompt reply done", 10)
    assert [(s.read, s.archived, s.needs_you.kind) for s in story.listed()] == [(False, False, "unread")]


def test_flags_from_a_newer_vitals_are_left_alone(story):
    story.tell("one", "prompt reply done")
    flags.location().parent.mkdir(parents=True, exist_ok=True)
    flags.location().write_text('{"version": 99}')
    with pytest.raises(VitalsError, match="left alone"):
        sessions.mark_read(story.listed())
    assert flags.location().read_text() == '{"version": 99}'


@pytest.mark.parametrize(("archived", "need"), [(None, "permission"), ("2026-01-01T00:00:00Z", None)])
def test_paseo_records_are_joined(story, archived, need):
    story.tell("one", "prompt shell:")
    folder = paseo.folder() / "agents/app"
    folder.mkdir(parents=True)
    record = {
        "id": "p1",
        "persistence": {"sessionId": "one"},
        "updatedAt": NOW * 1000,
        "archivedAt": archived,
    }
    (folder / "p1.json").write_text(
        json.dumps(record | {"requiresAttention": True, "attentionReason": "permission"})
    )
    (folder / "half.json").write_text("[]")
    (found,) = story.listed()
    assert (found.paseo.id, found.needs_you and found.needs_you.kind, found.stuck) == ("p1", need, [])


def test_a_claim_counts_only_while_its_own_process_lives(story, monkeypatch):
    monkeypatch.setattr(liveness, "look", LOOK)
    story.tell("one", "prompt reply done")
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        claim = by_name("claude-code").folder() / f"sessions/{process.pid}.json"
        claim.parent.mkdir(parents=True)
        claim.write_text('{"sessionId": "one"}')
        assert story.listed()[0].live is True
        os.utime(claim, (NOW - DAY, NOW - DAY))
        assert not story.listed()[0].live
        claim.touch()
        process.communicate(b"\n")
    assert not story.listed()[0].live


@pytest.mark.parametrize(
    ("process", "expected"),
    [
        ({"cwd": "/a"}, [None, True, False]),
        ({"cwd": "/a", "started": 99}, [None, None, False]),
        ({"cwd": "/a", "files": ["/logs/old.jsonl"]}, [True, False, False]),
        ({"cwd": "/a", "session": "old"}, [True, False, False]),
        ({"cwd": "/c", "argv": ["codex", "resume", "old"]}, [True, False, False]),
        ({"cwd": "/c", "argv": ["codex", "app-server"]}, [False, None, None]),
        ({"cwd": None}, [None, None, None]),
    ],
)
def test_doubt_about_a_process_is_never_false(process, expected):
    known = [("old", "/a", 1), ("new", "/a", 20), ("other", "/b", 30)]
    found = [Candidate(i, "codex", n, cwd, f"/logs/{n}.jsonl", at) for i, (n, cwd, at) in enumerate(known)]
    running = Running(**{"host": "codex", "pid": 5, "parent": 1, "started": 10} | process)
    assert list(liveness.judge(Seen([running]), found).values()) == expected
    assert set(liveness.judge(Seen(whole=False), found).values()) == {None}


def test_short_names_resolve(story):
    made = {story.tell(name, "reply") for name in ("01a2acc3-5149-7", "01a2acc3-5e75-7", "ffffffffffff")}
    assert {sessions.resolve(story.db, row["short"]) for row in report.report(story.db, NOW)} == made


def test_burnout_counts_what_is_decided_and_sees_a_fall(story):
    for day in range(20):
        root = story.tell(
            f"s{day}", "prompt reply done" if day >= 10 else "prompt error", ago=day * DAY + 9000
        )
    story.tell("old", "prompt reply", ago=5 * DAY)
    story.tell("sub", "prompt reply done", ago=19 * DAY + 9500, parent=root, agent_type="Explore")
    found = burnout_report.report(story.db, NOW)
    total = found["sessions"]
    assert (total["total"], total["completed"], total["decided"]) == (21, 10, 20)
    assert total["trend"]["direction"] == "falling"
    assert (found["rows"][-1]["agent_type"], found["rows"][-1]["rate"]) == ("Explore", 1)
    assert "10 of 20" in "\n".join(burnout_report.lines(found))
    assert burnout.direction(burnout.Rate(5, 5), burnout.Rate(4, 5)) == "steady"


def test_the_commands_with_no_logs(machine):
    assert machine.json("sessions") == []
    assert machine.json("burnout")["sessions"]["rate"] is None
    assert machine.ok("vitals sessions --stuck") == "No session is stuck.\n"
    assert "no session 'x'" in machine.sh("vitals sessions --archive x").stderr
