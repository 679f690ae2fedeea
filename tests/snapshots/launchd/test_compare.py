import plistlib

import pytest

from vitals_snapshots.model import File, JobChange, Source
from vitals_snapshots.schedulers import launchd


def source(status="", label="a", path="/x/job.plist", **keys):
    files = {path: File(plistlib.dumps({"Label": label, **keys}))} if path else {}
    return Source("launchd", "present", files, {label: status} if status else {})


@pytest.mark.parametrize(
    ("before", "after", "action", "removes_job", "incidental"),
    [
        (source(path=""), source("loaded"), "added, loaded", False, False),
        (source("loaded"), source("loaded", path=""), "removed", True, False),
        (source("loaded"), source("disabled"), "disabled, unloaded", True, False),
        (source("disabled"), source(StartInterval=5), "changed, enabled", False, False),
        (source(), source(path="/x/renamed.plist"), "changed", False, False),
        (source(path=""), source("loaded", path=""), "loaded", False, True),
        (source(path=""), source("disabled", path=""), "disabled", True, False),
    ],
)
def test_one_change_per_label(before, after, action, removes_job, incidental):
    assert launchd.changes(before, after) == [JobChange("launchd", "a", action, removes_job, incidental)]


def test_the_system_switching_its_own_services_is_incidental():
    (change,) = launchd.changes(source(path=""), source("disabled", "com.apple.Siri.agent", path=""))
    assert change.incidental


def test_what_one_side_could_not_see_is_no_change():
    whole = source("loaded")
    assert launchd.changes(whole, whole._replace(live=None)) == []
    assert launchd.changes(whole, whole._replace(files={}, unreadable=("/x/job.plist",))) == []
    assert launchd.changes(whole, Source("launchd", "not captured")) == []
