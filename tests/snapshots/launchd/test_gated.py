import os
import plistlib

from tests.support import launchctl


def test_a_change_is_refused_until_the_caller_has_looked(machine):
    launchd = launchctl.install(machine.bin)
    machine.write_shims()
    machine.env["VITALS_ACTOR"] = "ann"
    plist = machine.home / "Library/LaunchAgents/a.job.plist"
    plist.parent.mkdir(parents=True)
    plist.write_bytes(plistlib.dumps({"Label": "a.job", "Program": "/usr/bin/true"}))
    change = f"launchctl bootstrap gui/{os.getuid()} {plist}"
    assert "com.apple.cfprefsd" in machine.ok("launchctl list")
    refused = machine.sh(change)
    assert refused.returncode != 0
    assert "vitals refresh" in refused.stderr
    assert "a.job" not in launchd.jobs()
    machine.ok("vitals refresh")
    machine.ok(change)
    assert "a.job" in launchd.jobs()
    assert "bootstrap" in str(machine.json("log")[0])
