"""An index filled row by row, for tests of what reads it."""

import itertools
import sqlite3
from datetime import datetime

from vitals_agents.index.schema import MIGRATIONS


def at(text):
    return datetime.fromisoformat(text).timestamp()


class Ledger:
    def __init__(self, path=":memory:"):
        self.db = sqlite3.connect(path)
        for migration in MIGRATIONS:
            self.db.executescript(migration)
        self._keys = itertools.count()
        self.first = self.session("first")

    def session(self, name, host="claude", **columns):
        return self._insert("sessions", {"name": name, "host": host} | columns)

    def request(self, model="claude-haiku-4-5", **columns):
        row = dict.fromkeys(("input", "output", "cache_read", "cache_write", "cache_write_1h", "rank"), 0)
        row |= {"model": model, "provider": "", "speed": "", "count": 1, "session": self.first}
        row |= {"key": next(self._keys), "time": at("2026-12-01T12:00Z")} | columns
        self._insert("models", {name: row[name] for name in ("model", "provider", "speed")})
        self._insert("requests", row)
        return row["key"]

    def _insert(self, table, row):
        statement = f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        with self.db:
            return self.db.execute(statement, list(row.values())).lastrowid
