"""What an edit means for a parsed document, and the check that an edited text means just that."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from vitals_core.errors import VitalsError
from vitals_core.redact import shown

Keys = Sequence[str]
Tree = dict[str, Any]
MISSING: Any = object()

_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}


@contextmanager
def bounded_depth() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise VitalsError("it is nested too deeply") from None


def wrong_type(path: Keys, found: Any, wanted: str) -> VitalsError:
    name = f"`{shown('.'.join(path))}`" if path else "the top level"
    kind = "a number" if type(found) in (int, float) else _KINDS.get(type(found), "a single value")
    return VitalsError(f"{name} is {kind}, but should be {wanted}")


def find(tree: Any, path: Keys) -> Any:
    for depth, key in enumerate(path):
        if not isinstance(tree, dict):
            raise wrong_type(path[:depth], tree, "a set of keys and values")
        if key not in tree:
            return MISSING
        tree = tree[key]
    return tree


def items(tree: Tree, path: Keys) -> list[Any]:
    found = find(tree, path)
    if found is MISSING:
        return []
    if not isinstance(found, list):
        raise wrong_type(path, found, "a list")
    return found


def same(one: Any, other: Any) -> bool:
    """Equality in which true is not 1, a tuple is a list, and nan is nan."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and (
        one == other or (one != one and other != other)
    )


def checked(edited: str, load: Callable[[str], Tree], before: Tree, path: Keys, value: Any) -> str:
    """`edited`, once it is shown to hold `value` at `path` and what `before` held everywhere else."""
    try:
        after = load(edited)
        rest, expected = _without(after, path), _without(before, path)
        # == comes first because it is far quicker on a large document.
        if same(find(after, path), value) and (rest == expected or same(rest, expected)):
            return edited
    except VitalsError:
        pass
    raise VitalsError(f"`{shown('.'.join(path))}` cannot be changed safely in this layout; edit it by hand")


def _without(tree: Tree, path: Keys) -> Tree:
    rest = dict(tree)
    inner = rest.pop(path[0], None)
    if path[1:] and inner and (inner := _without(inner, path[1:])):
        rest[path[0]] = inner
    return rest
