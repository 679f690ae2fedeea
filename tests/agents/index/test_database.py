import os
import sqlite3
import subprocess
import sys

import pytest

from vitals_agents.index import database
from vitals_agents.index.schema import MIGRATIONS
from vitals_core.errors import VitalsError

ADD_MODEL = "INSERT INTO models VALUES (?, '', '')"


def models(db):
    return [model for (model,) in db.execute("SELECT model FROM models")]


def test_the_index_and_its_side_files_are_private():
    previous = os.umask(0)
    try:
        db = database.connect()
        db.execute(ADD_MODEL, ("a",))
    finally:
        os.umask(previous)
    modes = {path.name: path.stat().st_mode & 0o777 for path in database.location().parent.iterdir()}
    assert modes == dict.fromkeys(["index.sqlite", "index.sqlite-wal", "index.sqlite-shm"], 0o600)


def test_a_migration_runs_once_and_keeps_the_rows(monkeypatch):
    database.connect().execute(ADD_MODEL, ("a",))
    monkeypatch.setattr(database, "MIGRATIONS", (*MIGRATIONS, "ALTER TABLE models ADD note DEFAULT 'new'"))
    database.connect()
    assert database.connect().execute("SELECT model, note FROM models").fetchall() == [("a", "new")]


def test_a_failed_migration_changes_nothing(monkeypatch):
    db = database.connect()
    db.execute(ADD_MODEL, ("a",))
    monkeypatch.setattr(database, "MIGRATIONS", (*MIGRATIONS, "DELETE FROM models; DROP TABLE absent"))
    with pytest.raises(sqlite3.OperationalError):
        database.connect()
    assert models(db) == ["a"]


def test_a_newer_index_is_refused_and_left_alone():
    db = database.connect()
    db.execute("PRAGMA user_version = 999")
    db.close()
    before = database.location().read_bytes()
    with pytest.raises(VitalsError, match="newer vitals"):
        database.connect()
    assert database.location().read_bytes() == before


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:100] + b"\xff" * 9000])
def test_a_damaged_index_is_refused_and_left_alone(damage):
    database.connect().close()
    damaged = damage(database.location().read_bytes())
    database.location().write_bytes(damaged)
    with pytest.raises(VitalsError, match=r"index\.sqlite is damaged"):
        database.connect()
    assert database.location().read_bytes() == damaged


def test_connecting_does_not_wait_for_a_writer_but_writing_gives_up():
    with database.writing(database.connect()):
        second = database.connect()
        assert database.file_of(second) == str(database.location())
        with pytest.raises(database.Busy), database.writing(second, 0.01):
            pass


def test_parallel_first_connections_all_get_the_real_file():
    code = f"from vitals_agents.index.database import *; connect().execute({ADD_MODEL!r}, (os.getpid(),))"
    callers = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(6)]
    assert [caller.wait() for caller in callers] == [0] * 6
    assert len(models(database.connect())) == 6


def test_a_state_folder_that_cannot_be_made_gives_a_temporary_index(home):
    (home / ".local").write_text("")
    db = database.connect()
    db.execute(ADD_MODEL, ("a",))
    assert (models(db), database.file_of(db)) == (["a"], "")


@pytest.mark.parametrize("is_open_elsewhere", [False, True])
def test_a_read_only_index_is_copied_with_its_rows(is_open_elsewhere):
    db = database.connect()
    db.execute(ADD_MODEL, ("a",))
    if not is_open_elsewhere:
        db.close()
    folder = database.location().parent
    for path in (*folder.iterdir(), folder):
        path.chmod(0o500)
    code = (
        f"from vitals_agents.index.database import *; db = connect(); db.execute({ADD_MODEL!r}, 'b');"
        "print(*db.execute('SELECT group_concat(model) FROM models').fetchone(), file_of(db))"
    )
    # Root ignores file modes until it gives up the right to.
    plain_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = subprocess.run([*plain_user, sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("a,b", "")
