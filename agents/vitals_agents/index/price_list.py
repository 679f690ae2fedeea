"""The data of genai-prices without the library, which is slow to import for pydantic and an HTTP client.

Its `data` module is one expression of constructor calls with keywords. Here each makes a plain `Entry`.
"""

import builtins
import re
from collections.abc import Callable
from datetime import UTC, datetime, time
from functools import cache
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from vitals_agents.index.rates import DAY

_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "equals": str.__eq__,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
    "contains": str.__contains__,
}


class Entry(SimpleNamespace):
    """A seller, a model, a price or a rule. The list leaves these fields out where they are empty."""

    model_match: Any = None
    provider_match: Any = None
    prices: Any = None
    price_variants: Any = None
    constraint: Any = None


@cache
def sellers() -> list[Entry]:
    spec = PathFinder.find_spec("genai_prices")
    assert spec and spec.origin
    code = SourceFileLoader("data", str(Path(spec.origin).with_name("data.py"))).get_code("data")
    assert code
    types = SimpleNamespace(**{name: Entry for name in code.co_names if name[0].isupper()})
    vars(types).pop("Decimal", None)

    def importing(name: str, _globals: Any, _locals: Any, names: Any, level: int) -> object:
        return types if level else __import__(name, fromlist=names or ())

    scope: dict[str, Any] = {"__builtins__": vars(builtins) | {"__import__": importing}}
    exec(code, scope)
    return list(scope["providers"])


def seller_named(name: str) -> Entry | None:
    name = name.lower().strip()
    exact = next((seller for seller in sellers() if seller.id == name), None)
    return exact or next((seller for seller in sellers() if matches(seller.provider_match, name)), None)


def matches(clause: Entry | None, name: str) -> bool:
    """`name` is in lower case. A clause of an unknown kind matches nothing, which leaves a model unpriced."""
    match vars(clause) if clause else None:
        case {"or_": parts}:
            return any(matches(part, name) for part in parts)
        case {"and_": parts}:
            return all(matches(part, name) for part in parts)
        case {"regex": pattern}:
            return bool(re.search(pattern, name))
        case dict(rule):
            return any(kind in _TEXT_TESTS and _TEXT_TESTS[kind](name, rule[kind].lower()) for kind in rule)
    return False


def constraints(model: Entry) -> list[Entry]:
    conditional = model.prices if isinstance(model.prices, list) else []
    return [each.constraint for each in (*conditional, *(model.price_variants or ())) if each.constraint]


def is_understood(constraint: Entry) -> bool:
    return vars(constraint).keys() in ({"start_date"}, {"start_time", "end_time"})


def applies(constraint: Entry | None, moment: datetime) -> bool:
    """`moment` is in UTC."""
    if constraint is None:
        return True
    if hasattr(constraint, "start_date"):
        return bool(moment.date() >= constraint.start_date)
    opens, closes = second_of_day(constraint.start_time), second_of_day(constraint.end_time)
    return (moment.timestamp() - opens) % DAY < (closes - opens) % DAY


def second_of_day(edge: time) -> int:
    return int(datetime.combine(datetime(2000, 1, 1), edge, edge.tzinfo or UTC).timestamp()) % DAY


def standard_prices(model: Entry, moment: datetime) -> dict[str, object]:
    """Of conditional prices the last that applies stands, or else the first."""
    found = model.prices
    if isinstance(found, list) and found:
        found = next((each for each in reversed(found) if applies(each.constraint, moment)), found[0]).prices
    return stated(found) if found else {}


def stated(prices: Entry) -> dict[str, object]:
    return {name: price for name, price in vars(prices).items() if price is not None}
