import random

import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.__name__)
def test_damaged_input_raises_nothing(target, home, monkeypatch):
    monkeypatch.chdir(home)
    for seed in range(TARGETS[target]):
        target(random.Random(seed))
