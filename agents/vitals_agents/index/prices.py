"""The price of each request. The index stores tokens, never dollars, so a corrected price reaches old rows.

After `prepare(db)`, that connection has the view `priced_requests`: the columns of `requests`, and `usd`,
which is NULL where no price is known. Prepare again after a catch-up, which may bring new models.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import PathFinder

from vitals_agents.index import rates_configured
from vitals_agents.index.rates import DAY, Prices, Rate, overlaid
from vitals_core.redact import shown

# Raise this when the stored form of a rate changes, or the way that rates are drawn from genai-prices.
CACHE_VERSION = 1
_STANDARD = ("standard", "default", "auto")

Model = tuple[str, str, str]
"""Name, provider and speed, as the host logged them."""

_CACHE = """
    CREATE TABLE IF NOT EXISTS listed_rates (
        model TEXT NOT NULL, provider TEXT NOT NULL, speed TEXT NOT NULL, source TEXT NOT NULL,
        rates TEXT NOT NULL, PRIMARY KEY (model, provider, speed)
    ) WITHOUT ROWID
"""
_RATES = """
    CREATE TEMP TABLE IF NOT EXISTS rates (
        model TEXT, provider TEXT, speed TEXT,
        input REAL, output REAL, cache_read REAL, cache_write REAL, cache_write_1h REAL, per_request REAL,
        since REAL, until REAL, opens INTEGER, closes INTEGER, above REAL, up_to REAL,
        PRIMARY KEY (model, provider, speed, since, opens, above)
    ) WITHOUT ROWID
"""
# A row that sums several requests hides the size of each prompt. The host's own figure is then the
# better one, and failing that the mean size picks the tier.
_PROMPT = "(r.input + r.cache_read + r.cache_write) / max(r.count, 1)"
_VIEW = f"""
    CREATE TEMP VIEW IF NOT EXISTS priced_requests AS
    SELECT r.*, CASE WHEN r.count > 1 AND r.logged_usd > 0 THEN r.logged_usd ELSE coalesce(
        (r.input * p.input + r.output * p.output
            + CASE WHEN r.cache_read THEN r.cache_read * p.cache_read ELSE 0 END
            + max(r.cache_write - r.cache_write_1h, 0) * p.cache_write
            + min(r.cache_write, r.cache_write_1h) * p.cache_write_1h) / 1e6 + r.count * p.per_request,
        CASE WHEN r.logged_usd > 0 THEN r.logged_usd END
    ) END AS usd
    FROM requests r LEFT JOIN temp.rates p
        ON p.model = r.model AND p.provider = r.provider AND p.speed = r.speed
        AND +p.since <= r.time AND r.time < p.until
        AND abs(r.time % {DAY}) >= p.opens AND abs(r.time % {DAY}) < p.closes
        AND {_PROMPT} > p.above AND {_PROMPT} <= p.up_to
"""


def prepare(db: sqlite3.Connection, *, look_up: bool = True) -> None:
    """Without `look_up`, genai-prices is never imported: a model keeps the rates it last had, or has none."""
    models: list[Model] = [tuple(row) for row in db.execute("SELECT model, provider, speed FROM models")]
    listed = _listed(db, models, look_up)
    configured, _ = rates_configured.load()
    rows = [
        (*model, *rate.prices, *rate[1:])
        for model in models
        for rate in overlaid(listed.get(model, []), rates_configured.rates_of(configured, *_asked(model)))
    ]
    with _atomically(db):
        db.execute(_RATES)
        db.execute(_VIEW)
        db.execute("DELETE FROM temp.rates")
        db.executemany(f"INSERT INTO temp.rates VALUES ({', '.join('?' * 15)})", rows)


def problems(db: sqlite3.Connection | None = None) -> list[str]:
    """Mistakes under `[prices]`. Given the index, also entries that lack a price which requests need."""
    configured, found = rates_configured.load()
    rates = (rate for speeds in configured.values() for rates in speeds.values() for rate in rates)
    if db is not None and any(rate.prices.cache_read is None for rate in rates):
        prepare(db, look_up=False)
        lacking = """
            SELECT DISTINCT model FROM priced_requests WHERE cache_read > 0 AND usd IS NULL
            AND (model, provider, speed) IN
                (SELECT model, provider, speed FROM temp.rates WHERE cache_read IS NULL)
        """
        advice = (
            "add cache_read to its prices in config; requests that read the cache are unpriced without it"
        )
        found += [shown(f"{model}: {advice}") for (model,) in db.execute(lacking)]
    return found


def _asked(model: Model) -> Model:
    name, provider, speed = model
    return name, provider, "" if speed.lower() in _STANDARD else speed.lower()


def _listed(db: sqlite3.Connection, models: list[Model], look_up: bool) -> dict[Model, list[Rate]]:
    known: dict[Model, list[Rate]] = {}
    current = set()
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'listed_rates'").fetchone():
        for name, provider, speed, source, text in db.execute("SELECT * FROM listed_rates").fetchall():
            if source.startswith(f"{CACHE_VERSION} "):
                known[name, provider, speed] = [
                    Rate(Prices(*prices), *rest) for prices, *rest in json.loads(text)
                ]
            if look_up and source == _source():
                current.add((name, provider, speed))
    if look_up and (wanted := [model for model in models if model not in current]):
        from vitals_agents.index import rates_listed

        found = {model: rates_listed.rates_of(*_asked(model)) for model in wanted}
        _remember(db, found)
        known |= found
    return known


@cache
def _source() -> str:
    """Names the install of genai-prices without importing it. A process keeps the list it began with."""
    spec = PathFinder.find_spec("genai_prices")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("genai-prices is not installed; reinstall vitals", name="genai_prices")
    with os.scandir(os.path.dirname(spec.origin)) as entries:
        files = [entry.stat() for entry in entries if entry.is_file()]
    return f"{CACHE_VERSION} {sum(file.st_size for file in files)} {max(file.st_mtime_ns for file in files)}"


def _remember(db: sqlite3.Connection, found: dict[Model, list[Rate]]) -> None:
    """A read-only, full or busy index only means that the next run looks the rates up again."""
    (patience,) = db.execute("PRAGMA busy_timeout").fetchone()
    db.execute("PRAGMA busy_timeout = 200")
    try:
        with suppress(sqlite3.OperationalError), _atomically(db):
            db.execute(_CACHE)
            rows = [(*model, _source(), json.dumps(rates)) for model, rates in found.items()]
            db.executemany("INSERT OR REPLACE INTO listed_rates VALUES (?, ?, ?, ?, ?)", rows)
    finally:
        db.execute(f"PRAGMA busy_timeout = {patience}")


@contextmanager
def _atomically(db: sqlite3.Connection) -> Iterator[None]:
    """Joins the caller's transaction if there is one, and otherwise leaves none open."""
    if db.in_transaction:
        yield
        return
    with db:
        db.execute("BEGIN")
        yield
