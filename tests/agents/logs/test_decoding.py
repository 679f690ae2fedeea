import msgspec
import pytest

from vitals_agents.logs.decoding import decoded, moment, tokens


@pytest.mark.parametrize(
    "stamp",
    ["2026-01-01T00:00:00Z", "2026-01-01T01:00:00+01:00", "2026-01-01 00:00", 1767225600, "1767225600000"],
)
def test_spellings_of_a_moment(stamp):
    assert moment(stamp) == 1767225600


@pytest.mark.parametrize("stamp", [None, True, "soon", -1, 1e30])
def test_what_is_no_moment(stamp):
    assert moment(stamp) is None


def test_half_a_surrogate_pair_does_not_lose_the_line():
    assert decoded(msgspec.json.Decoder(), rb'{"text":"\ud83d","n":1}')["n"] == 1


def test_absurd_counts_are_none():
    assert [tokens(n) for n in (None, -1, 1e30, 7.0)] == [0, 0, 0, 7]
