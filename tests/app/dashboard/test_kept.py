import time

from vitals.dashboard.kept import Kept


def test_a_clock_set_back_does_not_freeze_a_value(monkeypatch):
    kept, now = Kept(60), time.time()
    assert kept.value(lambda: "old", 10) == "old"
    assert kept.value(lambda: "new", 10) == "old"
    monkeypatch.setattr(time, "time", lambda: now - 86400)
    assert kept.value(lambda: "new", 10) == "new"
