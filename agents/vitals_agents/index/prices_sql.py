"""Rates as one SQL expression over a row of `requests`, which runs several times faster than a join."""

from collections.abc import Mapping

from vitals_agents.index.rates import DAY, UNBOUNDED, Model, Rate

# A row that sums several requests hides the size of each prompt. The host's own figure is then the
# better one, and failing that the mean size picks the tier.
_PROMPT = "(input + cache_read + cache_write) / max(count, 1)"
_SECOND = f"abs(time % {DAY})"


def usd(rates: Mapping[Model, list[Rate]]) -> str:
    """NULL where no price is known."""
    ways: dict[str, list[str]] = {}
    for (name, provider, speed), found in rates.items():
        if found:
            cases = " ".join(f"WHEN {_applies(rate)} THEN {_charge(rate)}" for rate in found)
            way = f"WHEN provider = {_text(provider)} AND speed = {_text(speed)} THEN CASE {cases} END"
            ways.setdefault(name, []).append(way)
    listed = _by_model(sorted(ways.items())) if ways else "NULL"
    return (
        "CASE WHEN count > 1 AND logged_usd > 0 THEN logged_usd "
        f"ELSE coalesce({listed}, CASE WHEN logged_usd > 0 THEN logged_usd END) END"
    )


def _by_model(ways: list[tuple[str, list[str]]]) -> str:
    """A binary search. Python and SQLite both order text by code point."""
    half = len(ways) // 2
    if len(ways) > 16:
        before, after = _by_model(ways[:half]), _by_model(ways[half:])
        return f"CASE WHEN model < {_text(ways[half][0])} THEN {before} ELSE {after} END"
    cases = " ".join(f"WHEN {_text(name)} THEN CASE {' '.join(each)} END" for name, each in ways)
    return f"CASE model {cases} END"


def _applies(rate: Rate) -> str:
    limits = (
        ("time >=", rate.since, -UNBOUNDED),
        ("time <", rate.until, UNBOUNDED),
        (f"{_SECOND} >=", rate.opens, 0),
        (f"{_SECOND} <", rate.closes, DAY),
        (f"{_PROMPT} >", rate.above, -UNBOUNDED),
        (f"{_PROMPT} <=", rate.up_to, UNBOUNDED),
    )
    return " AND ".join(f"{test} {limit}" for test, limit, no_limit in limits if limit != no_limit) or "1"


def _charge(rate: Rate) -> str:
    each = rate.prices
    read = "nullif(cache_read > 0, 1)" if each.cache_read is None else f"cache_read * {each.cache_read}"
    terms = [f"input * {each.input}", f"output * {each.output}", read, f"cache_write * {each.cache_write}"]
    if premium := each.cache_write_1h - each.cache_write:
        terms.append(f"min(cache_write, cache_write_1h) * {premium}")
    return f"({' + '.join(terms)}) / 1e6" + (f" + count * {each.per_request}" if each.per_request else "")


def _text(value: str) -> str:
    """A view takes no parameters, and in hex a name from a log can never be read as SQL."""
    return f"CAST(x'{value.encode().hex()}' AS TEXT)"
