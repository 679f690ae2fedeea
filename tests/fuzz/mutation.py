"""Seeded damage to a sample: to its text, or to one value of the structure that it spells."""

import copy
import json
import re

PIECES = (
    *"\0\r\n\t \\\"'`$%@*/-,.:;=#~&|<>(){}[]!?^+",
    *("\ufeff", "\udcff", "\u2028", "\u0130", "\x1b[2J", "\x85", "\x0c", "$(", "${", "<<E\n", "..", "\\\n"),
    *("\\x00", "\\000", "\\u0000", "\\ud800", "\\U00110000", "%h", "%i", "~nobody", "/dev/zero", "a" * 300),
)
NUMBERS = ("0", "-1", "00", "61", "9999", "1e999", "nan", "\u00b2", "\u0663", "9" * 20, "9" * 400, "9" * 5000)
VALUES = (
    *(None, True, False, 0, -1, 0.5, 1e-9, 1e14, 2.5e14, 2**63, 10**400, 1e308, float("inf"), float("nan")),
    *("", " ", "\0", "\ud800", "\udcff", "~x\0", "/\0", "/\ud800", "a" * 5000, "/" + "a" * 5000, "http://["),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "1969-01-01T00:00:00Z", "(", "\x1b[2J"),
    *([], [None], [[]], [{}], [1, "a"], {}, {"": None}, {"\0": "\0"}, {"a": {"b": []}}),
)


def text(rng, sample):
    for _ in range(rng.choice((1, 1, 2, 4))):
        start = rng.randint(0, len(sample))
        end, piece = start + rng.choice((0, 0, 1, 3, 20)), rng.choice(PIECES)
        kind = rng.randrange(7)
        if kind < 2 and (spans := [m.span() for m in re.finditer(r"\d+" if kind else r"[\w*]+", sample)]):
            (start, end), piece = rng.choice(spans), rng.choice(NUMBERS + PIECES * (1 - kind))
        elif kind == 2:
            piece = sample[rng.randint(0, len(sample)) :][: rng.randint(0, 40)]
        elif kind == 3:
            piece = (sample[start:end] or piece) * rng.choice((0, 2, 150))
        sample = sample[:start] + piece + sample[end:]
    return sample


def value(rng, sample):
    sample = copy.deepcopy(sample)
    places = list(_places(sample))
    for holder, key in rng.sample(places, min(len(places), rng.choice((1, 1, 2, 3)))):
        if isinstance(holder[key], str) and rng.random() < 0.4:
            holder[key] = text(rng, holder[key])
        elif isinstance(holder, dict) and rng.random() < 0.2:
            holder[text(rng, key)] = holder.pop(key)
        else:
            holder[key] = copy.deepcopy(rng.choice(VALUES))
    return sample


def document(rng, sample):
    """JSON, which is mostly still valid: a parser's refusal would hide all the code behind it."""
    return text(rng, json.dumps(sample)) if rng.random() < 0.1 else json.dumps(value(rng, sample))


def _places(holder):
    if isinstance(holder, dict | list):
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            yield holder, key
            yield from _places(holder[key])
