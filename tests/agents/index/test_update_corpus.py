"""However the generator's logs arrive, and whoever imports them, the index ends with the same rows."""

import contextlib
import json
import random
import subprocess
import sys
import time

import psutil
import pytest

from tests.support import make_corpus
from tests.support.logs import TOKEN_CLASSES, index_of, totals
from vitals_agents.index import coverage, database, lines, pieces, update

HOSTS = {"claude": "claude-code", "codex": "codex"}
NAME = "(SELECT name FROM sessions named WHERE named.id = {})"
QUERIES = (
    f"SELECT key, {NAME.format('session')}, time, model, input, output, cache_read, branch FROM requests",
    f"SELECT key, {NAME.format('session')}, time, tool, digest, shape FROM calls",
    f"SELECT key, {NAME.format('session')}, time, kind FROM marks",
    "SELECT key, time, outcome, digest FROM results",
    "SELECT host, minutes, time, used_percent FROM limits",
    # A subagent that was echoed before its own log appeared may leave a further, empty session.
    f"SELECT host, name, {NAME.format('sessions.parent')}, cwd, branch, version FROM sessions WHERE file",
)
IMPORT = """
from vitals_agents.index import database, importing, update
update.SHARED_FROM, importing.RECORDS_PER_WRITE = 0, 50
assert update.catch_up(database.connect(), progress=lambda *_: {}).complete
"""


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    subprocess.run([sys.executable, make_corpus.__file__, folder, "--size", "4MB"], check=True)
    return folder


@pytest.fixture
def expected(corpus, home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(home / "plain"))
        return contents(index_of(corpus))


@pytest.fixture
def linked(corpus, home):
    for name in (".claude", ".codex"):
        (home / name).symlink_to(corpus / name)


def contents(db):
    """A reader may merge records within a stretch, so only their number depends on the cuts."""
    rows = {row for query in QUERIES for row in db.execute(query)}
    return rows | {repr(host._replace(records=0)) for host in coverage.hosts(db)}


def test_totals_are_the_generators(corpus):
    db, truth = index_of(corpus), json.loads((corpus / "truth.json").read_text())
    for name, host in HOSTS.items():
        assert totals(db, host) == {key: truth[name][key] for key in (*TOKEN_CLASSES, "requests")}


@pytest.mark.parametrize("seed", range(4))
def test_split_reordered_repeated_and_interrupted_imports_agree(corpus, home, expected, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(lines, "BLOCK", rng.choice([500, 5000, 50_000]))
    monkeypatch.setattr(pieces, "STRETCH", rng.choice([1, 100_000]))
    unwritten = {home / log.relative_to(corpus): log.read_bytes() for log in sorted(corpus.rglob("*.jsonl"))}
    db = database.connect()
    while unwritten:
        path = rng.choice(list(unwritten))
        data = unwritten.pop(path)
        cut = rng.choice([len(data), rng.randint(0, len(data))])
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(data[:cut])
        if data[cut:]:
            unwritten[path] = data[cut:]
        update.catch_up(db, seconds=rng.choice([None, 0]))
        if rng.random() < 0.2:
            path.touch()
    assert contents(index_of(home)) == expected


def test_parallel_callers_with_their_workers_agree(linked, expected):
    callers = [subprocess.Popen([sys.executable, "-c", IMPORT.format("None")]) for _ in range(3)]
    assert [caller.wait() for caller in callers] == [0] * 3
    assert contents(database.connect()) == expected


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_killed_import_leaves_no_worker_and_is_finished_by_the_next(linked, expected, home):
    script = IMPORT.format("(print(flush=True), input())")
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as caller:
        caller.stdout.readline()
        # With the index locked, a worker that outlived its parent could not finish by itself.
        with database.writing(database.connect()):
            workers = psutil.Process(caller.pid).children()
            caller.kill()
            deadline = time.monotonic() + 10
            while any(map(is_running, workers)):
                assert time.monotonic() < deadline
                time.sleep(0.01)
    assert contents(index_of(home)) == expected


def test_a_kill_inside_a_transaction_loses_nothing(linked, expected, home):
    script = """
import itertools, os
from vitals_agents.index import database, importing, update
importing.RECORDS_PER_WRITE, db, files = 50, database.connect(), itertools.count()
is_fatal = lambda sql: sql.startswith("UPDATE files") and next(files) == 5
db.set_trace_callback(lambda sql: is_fatal(sql) and os.kill(os.getpid(), 9))
update.catch_up(db)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert contents(database.connect()) != expected
    assert contents(index_of(home)) == expected


def test_a_temporary_index_gives_the_same_rows(linked, expected, home, monkeypatch):
    monkeypatch.setattr(update, "SHARED_FROM", 0)
    (home / ".local").write_text("")
    assert contents(index_of(home)) == expected


def test_an_unchanged_named_log_loads_no_reader(linked, home):
    index_of(home)
    log = next((home / ".claude/projects").glob("*/*.jsonl"))
    script = f"""
import sys
from vitals_agents.index import database, update
assert update.catch_up(database.connect(), only=[("claude-code", {str(log)!r})]).complete
print([name for name in ("msgspec", "subprocess", "vitals_agents.logs.catalog") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout == b"[]\n"
