from collections import Counter

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from vitals_core.errors import VitalsError
from vitals_snapshots.schedulers.cron.merge import reverted

LINES = {name: f"@daily {name}".encode() for name in "abcdxy"} | {"_": b"", "#": b"#", "V": b"V=\xff\r"}
LINES |= {"A": b"@hourly a", "W": b"V=2"}
spellings = st.text("abcd_#V", max_size=8)


def table(spelling):
    return None if spelling is None else b"".join(LINES[name] + b"\n" for name in spelling)


@pytest.mark.parametrize(
    ("before", "after", "now", "expected"),
    [
        (None, "a", "a", None),
        ("", "a", "a", ""),
        (None, "a", "ax", "x"),
        ("ab", None, "x", "abx"),
        ("ab", "Ab", "xAby", "xaby"),
        ("_Va_", "a_", "a_x", "_Va_x"),
        ("#Va#", "a#", "a#x", "#Va#x"),
        ("aVb", "VaVb", "VaVbx", "aVbx"),
        ("Vab", "aVbc", "aVbcx", "Vabx"),
        ("ab", "ba", "bax", "abx"),
        ("a", "ab", "bax", "ax"),
        ("ab", "a", "axb", "axb"),
        ("a", "aa", "ax", "ax"),
    ],
)
def test_only_the_change_is_taken_back(before, after, now, expected):
    assert reverted(table(before), table(after), table(now)) == table(expected)


@pytest.mark.parametrize(
    "versions", [("b", "ba", "bA"), ("ab", "b", "bA"), ("Vb", "b", "Wb"), ("abc", "bac", "cba")]
)
def test_a_later_edit_of_the_same_lines_is_a_conflict(versions):
    with pytest.raises(VitalsError):
        reverted(*map(table, versions))


@settings(max_examples=300)
@given(spellings, spellings, st.lists(st.tuples(st.integers(0, 9), st.sampled_from("xy")), max_size=3))
def test_later_jobs_stay_and_the_rest_is_as_it_was(before, after, insertions):
    now = list(after)
    for position, name in insertions:
        now.insert(position, name)
    result = reverted(table(before), table(after), table(now)).split(b"\n")[:-1]
    later = [LINES[name] for name in now if name in "xy"]
    assert Counter(result) == Counter([LINES[name] for name in before] + later)
    assert [line for line in result if line in later] == later
    assume(
        len(set(before + after) - {"_"}) and all((before + "|" + after).count(name) <= 2 for name in "abcd#V")
    )
    assert [line for line in result if line and line not in later] == [LINES[n] for n in before if n != "_"]


@settings(max_examples=300)
@given(spellings, spellings, spellings)
def test_no_line_is_lost_but_those_that_the_change_added(before, after, now):
    try:
        result = reverted(table(before), table(after), table(now)).split(b"\n")[:-1]
    except VitalsError:
        assume(False)
    old, new, current = (Counter(LINES[name] for name in spelling) for spelling in (before, after, now))
    assert current - Counter(result) <= new - old
    assert Counter(result) - current <= old - new
