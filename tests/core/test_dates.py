from datetime import datetime

import pytest

from vitals_core.dates import stretch, zone_named
from vitals_core.words import compact, dollars

PARIS = zone_named("europe/paris")
NOW = datetime(2026, 6, 15, 12, tzinfo=PARIS).timestamp()


def edges(text):
    return [
        datetime.fromtimestamp(edge, PARIS).strftime("%Y-%m-%d %H:%M") for edge in stretch(text, NOW, PARIS)
    ]


@pytest.mark.parametrize(
    "text",
    ["2026-03-29", "20260329", "2026/3/29", "29.3.2026", "3/29/2026", "29 Mar 2026", "MARCH 29", " 29 mar "],
)
def test_every_spelling_of_a_day_covers_that_whole_local_day(text):
    assert edges(text) == ["2026-03-29 00:00", "2026-03-30 00:00"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-02", ["2026-02-01 00:00", "2026-03-01 00:00"]),
        ("2026-02-03", ["2026-02-03 00:00", "2026-02-04 00:00"]),
        ("dec 24", ["2025-12-24 00:00", "2025-12-25 00:00"]),
        ("Yesterday", ["2026-06-14 00:00", "2026-06-15 00:00"]),
        ("7d", ["2026-06-08 12:00"] * 2),
        ("2 days ago", ["2026-06-13 12:00"] * 2),
        ("2026-06-01T10:00Z", ["2026-06-01 12:00"] * 2),
        ("9:30", ["2026-06-15 09:30"] * 2),
    ],
)
def test_other_stretches(text, expected):
    assert edges(text) == expected


def test_an_ambiguous_date_names_both_readings():
    with pytest.raises(ValueError, match="4 March or 3 April"):
        edges("03/04/2026")


@pytest.mark.parametrize("text", ["", "soon", "7", "2026-13-45", "9" * 40])
def test_nonsense_is_refused(text):
    with pytest.raises(ValueError, match="expected a date"):
        edges(text)


@pytest.mark.parametrize("name", ["Mars/Olympus", "../etc/passwd", "", "Europe"])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(ValueError, match="no such time zone"):
        zone_named(name)


def test_figures_never_round_to_a_lie():
    assert [compact(n) for n in (999, 1000, 99_960, 999_600)] == ["999", "1.0k", "100k", "1.0M"]
    assert [dollars(usd) for usd in (None, 0.001, 1234.5)] == ["—", "<$0.01", "$1,234.50"]
