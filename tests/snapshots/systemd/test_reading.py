import pytest

from vitals_snapshots.model import File
from vitals_snapshots.schedulers import systemd
from vitals_snapshots.schedulers.systemd import folders

LISTING = """\
a.timer loaded active waiting A timer
* b.timer not-found failed failed b.timer
a.service loaded activating start start A job
c.service loaded active exited
d.service loaded activating auto-restart D
e.service loaded inactive dead start E
"""


@pytest.fixture
def units(home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "run"))
    folder = home / ".config/systemd/user"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def manager(units, tmp_path, fp):
    (tmp_path / "systemctl").touch(mode=0o755)
    return lambda **answer: fp.register([str(tmp_path / "systemctl"), fp.any()], **answer)


def test_one_call_gives_the_live_state(manager, fp):
    manager(stdout=LISTING)
    assert systemd.capture("systemd").live == {
        "a.timer": "active",
        "b.timer": "failed",
        "a.service": "starting",
        "c.service": "exited",
        "d.service": "active",
    }
    assert len(fp.calls) == 1


@pytest.mark.parametrize(("status", "said"), [(1, "Failed to connect to bus"), (0, "Running in chroot")])
def test_files_are_captured_without_a_manager(units, manager, status, said):
    manager(returncode=status, stderr=said)
    (units / "a.timer").symlink_to("gone")
    (units / ".a.timer.swp").touch()
    source = systemd.capture("systemd")
    assert source.files == {f"{units}/a.timer": File(link="gone")}
    assert (source.state, source.live, source.reason) == ("present", None, said)


def test_a_link_is_followed_only_to_a_unit_file(units, home):
    for name, link in (("secret", "a.service"), ("other.service", "b.service")):
        (home / name).write_text("text")
        (units / link).symlink_to(home / name)
    assert systemd.subjects(systemd.capture("systemd")) == {
        f"{units}/a.service": "a.service",
        f"{units}/b.service": "b.service",
        f"{home}/other.service": "b.service",
    }


def test_a_machine_without_systemd_has_no_sources(units, monkeypatch):
    monkeypatch.setattr(folders, "_SYSTEM_FOLDERS", ())
    monkeypatch.setattr(folders, "_GLOBAL_FOLDERS", ())
    assert systemd.sources() == ["systemd"]
    units.rmdir()
    assert systemd.sources() == []
