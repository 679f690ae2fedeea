import time

from vitals_snapshots.store import manifests, upkeep


def test_files_that_a_prune_takes_meanwhile_are_no_loss(machine, home, monkeypatch):
    for number in range(3):
        (home / "table").write_text(f"@daily /bin/echo {number}\n")
        machine.ok("vitals snapshot")
    stored = manifests.stored

    def list_then_prune():
        monkeypatch.setattr(manifests, "stored", stored)
        names = stored()
        assert upkeep.prune(time.time() + 1, time.time()).snapshots
        return names

    monkeypatch.setattr(manifests, "stored", list_then_prune)
    assert upkeep.verify().problems == []
