from datetime import UTC, date, datetime, timedelta

from genai_prices import data, types
from genai_prices.data_snapshot import find_provider_by_id

from vitals_agents.index import price_list, rates_listed
from vitals_agents.index.price_list import Entry


def pairs():
    for ours, theirs in zip(price_list.sellers(), data.providers, strict=True):
        yield from zip(ours.models, theirs.models, strict=True)


def plain(price):
    if isinstance(price, Entry | types.TieredPrices):
        return price.base, sorted((tier.start, tier.price) for tier in price.tiers)
    return price


def test_every_model_has_the_library_s_prices_around_each_change():
    for ours, theirs in pairs():
        rules = price_list.constraints(ours)
        assert all(map(price_list.is_understood, rules))
        days = {date(2030, 1, 1), *(rule.start_date for rule in rules if hasattr(rule, "start_date"))}
        steps = range(-1, 48) if any(hasattr(rule, "end_time") for rule in rules) else (-1, 0)
        for day in days:
            for step in steps:
                moment = datetime(day.year, day.month, day.day, tzinfo=UTC) + timedelta(minutes=30 * step)
                expected = price_list.stated(theirs.get_prices(moment))
                found = price_list.standard_prices(ours, moment)
                assert {k: plain(v) for k, v in found.items()} == {k: plain(v) for k, v in expected.items()}


def test_names_match_as_in_the_library():
    models = list(pairs())
    for place, (ours, theirs) in enumerate(models):
        own = ours.id.lower()
        for name in (own, f"{own}-20260101", f"us.{own}", own[:-1], models[place - 1][0].id.lower()):
            assert price_list.matches(ours.match, name) == theirs.is_match(name)
    for name in ("Anthropic ", "google-vertex", "bedrock", "nobody", *(each.id for each in data.providers)):
        ours, theirs = price_list.seller_named(name), find_provider_by_id(data.providers, name)
        assert (ours and ours.id) == (theirs and theirs.id)


def test_a_rule_of_an_unknown_kind_leaves_the_model_unpriced(monkeypatch):
    assert not price_list.matches(Entry(sounds_like="m"), "m")
    price = Entry(constraint=Entry(weekday=6), prices=Entry(input_mtok=1, output_mtok=2))
    monkeypatch.setattr(rates_listed, "find", lambda *_: Entry(prices=[price]))
    assert rates_listed.rates_of("m", "", "") == []
