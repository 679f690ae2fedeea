"""The engine's own rules, through a reader whose lines say directly which records to yield."""

import itertools
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.logs import totals
from vitals_agents.index import coverage, database, lines, pieces, update
from vitals_agents.logs import catalog
from vitals_agents.logs.records import Call, Request, Session


class Toy:
    def __init__(self):
        self.seen = []

    def wants(self, path):
        return path.endswith((".jsonl", ".json"))

    def is_lines(self, path):
        return path.endswith(".jsonl")

    def read(self, path, given, state, batch):
        for offset, text in given:
            self.seen.append(text)
            try:
                row = json.loads(text.decode())
            except ValueError:
                batch.bad_lines += 1
                continue
            self.add(row, offset, batch)

    def read_whole(self, path, state, batch):
        self.seen.append(path)
        for row in json.loads(Path(path).read_text()):
            self.add(row, 0, batch)

    def add(self, row, offset, batch):
        if "retract" in row:
            batch.retracted.append(row["retract"])
        elif "id" in row:
            batch.sessions.append(Session(**row))
        else:
            key, session = row["key"], row.get("session", "s")
            request = Request(key, session, row.get("time", 1), "m", 0, row["output"])
            batch.requests.append(request._replace(rank=row.get("rank", 0)))
            batch.calls.append(Call(key, session, 1, "tool", "other", 0, 0, offset))


@pytest.fixture
def toy(home, monkeypatch):
    reader, root, db = Toy(), home / "logs", database.connect()
    root.mkdir()
    roots = [root]
    monkeypatch.setattr(catalog, "readers", lambda: {"toy": reader})
    monkeypatch.setattr(catalog, "reader_of", lambda host: reader)
    reader.roots = lambda extra: roots

    def output(**options):
        reader.seen.clear()
        assert update.catch_up(db, **options).complete
        return totals(db)["output"]

    return SimpleNamespace(
        db=db, root=root, roots=roots, log=root / "a.jsonl", seen=reader.seen, output=output
    )


def line(key, output=1, **more):
    return json.dumps({"key": key, "output": output, **more}).encode() + b"\n"


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def covered(toy):
    (found,) = coverage.hosts(toy.db)
    return found


def test_only_new_bytes_are_read(toy):
    toy.log.write_bytes(line(1) + line(2))
    assert toy.output() == 2
    assert (toy.output(), toy.seen) == (2, [])
    append(toy.log, line(3))
    assert (toy.output(), toy.seen) == (3, [line(3)])


def test_a_cut_at_any_byte_counts_each_line_once(toy):
    data = b"\xef\xbb\xbf" + line(1).replace(b"\n", b"\r\n") + b"\r\n \n{bad}\n" + line(2, 10, note="}")
    for byte in data:
        append(toy.log, bytes([byte]))
        toy.output()
    assert (toy.output(), covered(toy)[1:]) == (11, (1, 4, 1, [], False))
    offsets = [offset for (offset,) in toy.db.execute("SELECT offset FROM calls ORDER BY key")]
    assert offsets == [3, data.rindex(b'{"key"')]


def test_a_last_line_counts_only_once_it_is_complete(toy):
    toy.log.write_bytes(line(1)[:-2])
    assert (toy.output(), covered(toy).bad_lines) == (0, 0)
    append(toy.log, b"}")
    assert toy.output() == 1


@pytest.mark.parametrize("new", [line(3, 5), line(3, 2) + line(4, 3), line(3, 2) + line(4, 2) + line(5)])
def test_a_rewritten_log_is_read_again_and_old_usage_stays(toy, new):
    toy.log.write_bytes(line(1) + line(2))
    toy.output()
    toy.log.write_bytes(new)
    assert toy.output() == 7


def test_a_rewrite_of_the_middle_that_keeps_size_and_time_is_seen(toy):
    padding = line(9, 0, note="x" * 9000)
    toy.log.write_bytes(padding + line(1) + b"bad\n" + padding)
    before = toy.log.stat()
    toy.output()
    while toy.log.stat().st_ctime_ns == before.st_ctime_ns:
        toy.log.write_bytes(padding + line(2) + b"bad\n" + padding)
        os.utime(toy.log, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (toy.output(), covered(toy).bad_lines) == (2, 1)


@pytest.mark.parametrize(("move", "name"), [(os.rename, "b.jsonl"), (shutil.copy, "a.jsonl")])
def test_a_moved_log_is_not_read_again(toy, move, name):
    toy.log.write_bytes(line(1) + b"bad\n")
    toy.output()
    (toy.root / "archive").mkdir()
    move(toy.log, toy.root / "archive" / name)
    toy.log.unlink(missing_ok=True)
    append(toy.root / "archive" / name, line(2))
    assert (toy.output(), toy.seen, covered(toy).files, covered(toy).bad_lines) == (2, [line(2)], 1, 1)


def test_usage_outlives_its_log(toy):
    toy.log.write_bytes(line(1))
    toy.output()
    shutil.rmtree(toy.root)
    assert toy.output() == 1


def test_only_regular_files_are_read_and_only_a_root_may_be_a_symlink(toy, home):
    (home / "outside").mkdir()
    (home / "outside/b.jsonl").write_bytes(line(2, 100))
    (toy.root / "folder").symlink_to(home / "outside")
    (toy.root / "link.jsonl").symlink_to(home / "outside/b.jsonl")
    os.mkfifo(toy.root / "pipe.jsonl")
    (toy.root / os.fsdecode(b"odd \xff\n'%.jsonl")).write_bytes(line(1))
    assert toy.output(only=[("toy", toy.root / name) for name in ("folder/b.jsonl", "link.jsonl")]) == 0
    (home / "alias").symlink_to(toy.root)
    toy.roots.insert(0, home / "alias")
    assert (toy.output(), covered(toy).files) == (1, 1)


def test_only_reads_the_named_logs_under_the_names_that_a_walk_gives(toy, home):
    (toy.root / "sub").mkdir()
    for key, name in enumerate(["a.jsonl", "b.jsonl", "sub/c.jsonl"]):
        (toy.root / name).write_bytes(line(key, 10**key))
    (home / "alias").symlink_to(toy.root)
    named = [("toy", home / "alias/a.jsonl"), ("toy", toy.root / "sub"), ("toy", "absent"), ("none", toy.log)]
    assert toy.output(only=named) == 101
    assert (toy.output(), toy.seen) == (111, [line(1, 10)])


def test_a_line_that_crashes_the_reader_costs_only_itself(toy):
    toy.log.write_bytes(line(1) + b'{"secret": 1}\n' + line(2))
    assert (toy.output(), covered(toy).bad_lines) == (2, 1)
    assert covered(toy).faults == [(str(toy.log), "the reader failed with KeyError")]


def test_a_record_that_sqlite_refuses_costs_only_itself(toy):
    toy.log.write_bytes(line(1, session="\ud83d") + line(2, 1 << 70) + line(3, None) + line(4))
    assert (toy.output(), len(covered(toy).faults)) == (2, 1)


def test_a_whole_file_is_reported_while_broken_and_read_when_it_changes(toy):
    whole = toy.root / "a.json"
    whole.write_text('[{"key": 1, "out')
    assert (toy.output(), len(covered(toy).faults), covered(toy).silent) == (0, 1, True)
    append(whole, b'put": 1}]')
    assert (toy.output(), covered(toy).faults) == (1, [])
    assert (toy.output(), toy.seen) == (1, [])
    (toy.root / "a.json-wal").write_text("pages")
    assert (toy.output(), toy.seen, covered(toy).records) == (1, [str(whole)], 2)


def test_a_folder_that_cannot_be_listed_is_reported_while_that_lasts(toy, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    toy.log.write_bytes(line(1))
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        toy.output()
    assert covered(toy).faults == [(f"{toy.root}/", "Permission denied")]
    assert (toy.output(), covered(toy).faults, covered(toy).files) == (1, [], 1)


def test_long_lines_count_up_to_the_limit(toy, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 10 << 20)
    toy.log.write_bytes(line(1, note="x" * (9 << 20)) + line(2, 100, note="x" * (10 << 20)) + line(3))
    assert (toy.output(), covered(toy).bad_lines) == (2, 1)
    assert covered(toy).faults == [(str(toy.log), "a line is over 10 MB")]


def test_with_no_time_the_newest_log_advances_a_little(toy, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK", 30)
    (toy.root / "old.jsonl").write_bytes(line(9, 100))
    os.utime(toy.root / "old.jsonl", (1, 1))
    toy.log.write_bytes(line(1) + line(2) + line(3))
    reports = []
    caught = update.catch_up(toy.db, seconds=0, progress=lambda *report: reports.append(report))
    done, total = reports[-1]
    assert (caught.complete, done, toy.seen) == (False, len(line(1)), [line(1)])
    assert toy.output(progress=lambda *report: reports.append(report)) == 103
    assert reports[-1] == (total - done,) * 2


def test_a_locked_index_makes_a_run_incomplete_and_loses_nothing(toy):
    toy.log.write_bytes(line(1))
    with database.writing(database.connect()):
        assert not update.catch_up(toy.db, seconds=0.01, only=[("toy", toy.log)]).complete
    assert toy.output() == 1


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_credit_and_sessions_do_not_depend_on_the_order_of_files(toy, order, monkeypatch):
    monkeypatch.setattr(pieces, "STRETCH", 1)
    monkeypatch.setattr(lines, "BLOCK", 1)
    contents = [
        line(1, 9, session="a", rank=1) + line(2, 50) + b'{"id": "b", "cwd": "/x", "is_log": false}\n',
        line(1, 2, session="b") + b'{"id": "b", "cwd": "/first", "branch": "old", "parent": "p"}\n'
        b'{"id": "b", "cwd": "/later", "branch": "new"}\n',
        line(1, 3, session="c") + b'{"retract": 2}\n{"id": "b", "agent_type": "t", "is_log": false}\n',
    ]
    for number in order:
        (toy.root / f"{number}.jsonl").write_bytes(contents[number])
        toy.output()
    rows = toy.db.execute(
        """SELECT output, own.name, own.cwd, own.branch, own.agent_type, parent.name, path FROM requests
        JOIN sessions own ON own.id = session JOIN sessions parent ON parent.id = own.parent
        JOIN files ON files.id = own.file"""
    )
    assert rows.fetchall() == [(9, "b", "/first", "new", "t", "p", bytes(toy.root / "1.jsonl"))]
    assert toy.output() == 9
    assert toy.db.execute("SELECT model FROM models").fetchall() == [("m",)]


def test_a_new_definition_replaces_what_can_be_read_again(toy, monkeypatch):
    monkeypatch.setattr(catalog, "revision", lambda host: "first")
    toy.log.write_bytes(b'{"id": "s"}\n' + line(1, 50))
    (toy.root / "gone.jsonl").write_bytes(b'{"id": "g"}\n' + line(2, 100, session="g"))
    assert toy.output() == 150
    (toy.root / "gone.jsonl").unlink()
    monkeypatch.setattr(catalog, "revision", lambda host: "second")
    monkeypatch.setattr(Toy, "add", lambda *given: given[-1].requests.append(Request(1, "s", 1, "m", 0, 7)))
    assert toy.output() == 107
    assert (toy.output(), toy.seen) == (107, [])
