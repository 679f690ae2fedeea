"""Write small logs, and read them whole and a line at a time."""

import json

from vitals_agents.logs import catalog
from vitals_agents.logs.records import Batch


def write(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows))
    return path


def read(host, path):
    reader, lines, offset = catalog.reader_of(host), [], 0
    assert reader.wants(str(path))
    for line in path.read_bytes().splitlines(keepends=True):
        lines.append((offset, line))
        offset += len(line)
    whole, cut, state = Batch(), Batch(), {}
    reader.read(str(path), lines, {}, whole)
    for line in lines:
        reader.read(str(path), [line], state, cut)
        state = json.loads(json.dumps(state))
    assert {**vars(whole), "sessions": None} == {**vars(cut), "sessions": None}
    assert "private" not in repr(vars(whole)) + repr(state)
    return whole


def indexed():
    """Input, output, cache reads and cache writes by session, after a catch-up."""
    from vitals_agents.index import database, update

    db = database.connect()
    update.catch_up(db)
    rows = db.execute(
        "SELECT name, sum(input), sum(output), sum(cache_read), sum(cache_write)"
        " FROM requests JOIN sessions ON sessions.id = session GROUP BY name"
    ).fetchall()
    db.close()
    return {name: tuple(counts) for name, *counts in rows}
