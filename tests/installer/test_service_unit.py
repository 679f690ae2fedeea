import json
import plistlib

import pytest

from tests.support import launchctl
from vitals_installer import apply, plan, service_unit
from vitals_snapshots.store import journal


@pytest.fixture(autouse=True)
def stand_ins(machine, monkeypatch):
    monkeypatch.setenv("PATH", str(machine.bin))


def write():
    edits = plan.plan_additions(service_unit.wishes()).edits
    apply.apply_additions(edits, [])
    return edits


def test_the_unit_carries_the_folders_and_is_the_same_from_any_shell(machine, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", '/a b/100%"')
    monkeypatch.setenv("XDG_STATE_HOME", f"{machine.home}/state")
    monkeypatch.setenv("PATH", f"{machine.shims}:{machine.bin}")
    write()
    lines = service_unit.path().read_text().splitlines()
    assert 'Environment="CODEX_HOME=/a b/100%%\\""' in lines
    assert f"Environment=XDG_STATE_HOME={machine.home}/state" in lines
    assert any(line.startswith(f"Environment=PATH={machine.bin}:/usr/local/bin:") for line in lines)
    monkeypatch.setenv("PATH", f"/elsewhere:{machine.bin}")
    assert write() == [] and service_unit.is_installed()


def test_a_machine_with_no_manager_gets_a_note(machine):
    write()
    assert "no systemd user manager answers" in service_unit.activate()[0]
    assert service_unit.deactivate() == []
    (machine.bin / "systemctl").unlink()
    assert service_unit.wishes() == [] and "neither systemd nor launchd" in service_unit.activate()[0]


def test_a_strangers_unit_is_left_alone():
    service_unit.path().parent.mkdir(parents=True)
    service_unit.path().write_text("[Service]\n")
    assert write() == service_unit.activate() == service_unit.deactivate() == []
    assert not service_unit.is_installed()


def test_launchd_loads_and_unloads_it_as_the_callers_change(machine, monkeypatch):
    stand_in = launchctl.install(machine.bin)
    monkeypatch.setenv("VITALS_ACTOR", "ada")
    write()
    assert plistlib.loads(service_unit.path().read_bytes())["ProgramArguments"][-2:] == ["service", "run"]
    assert service_unit.activate() == [] and "vitals.service" in stand_in.jobs()
    assert service_unit.deactivate() == [] and "vitals.service" not in stand_in.jobs()
    assert [(entry.kind, entry.actor, entry.exit) for entry in journal.entries()] == [
        ("change", "ada", 0)
    ] * 2


def test_launchd_takes_it_with_no_desktop_and_gives_it_up_after_a_login(machine):
    stand_in = launchctl.install(machine.bin, desktop=False)
    write()
    assert service_unit.activate() == [] and "vitals.service" in stand_in.jobs()
    state = stand_in.state()
    state["domains"][state["own"].replace("user", "gui")] = {"jobs": {}, "overrides": {}}
    stand_in.path.write_text(json.dumps(state))
    assert service_unit.deactivate() == [] and "vitals.service" not in stand_in.jobs()
