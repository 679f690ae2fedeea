import os
import plistlib
import subprocess
import sys

import pytest

from tests.support.launchctl import ENVIRONMENT_VALUE
from vitals_snapshots.model import File, Source
from vitals_snapshots.schedulers import launchd

XML = plistlib.dumps({"Label": "job"})


def answer(fp, mac, *args, **result):
    fp.register([str(mac.bin / "launchctl"), *args], **result)


def test_sources_follow_what_exists(mac):
    assert launchd.sources() == ["launchd", "launchd:system"]
    (mac.bin / "launchctl").unlink()
    assert launchd.sources() == []
    mac.write("a")
    assert launchd.sources() == ["launchd"]
    source = launchd.capture("launchd")
    assert (source.state, source.live, launchd.count(source)) == ("present", None, 1)
    assert "not found" in source.reason


@pytest.mark.parametrize("old_words", [False, True])
def test_capture_holds_plists_and_labels_only(mac, old_words):
    mac.boot(old_words=old_words)
    path = mac.load("my job")
    (mac.agents / ".DS_Store").write_text("x")
    mac.ctl("disable", f"{mac.gui}/off")
    mac.ctl("enable", f"{mac.gui}/on")
    source = launchd.capture("launchd")
    assert source.live == {"my job": "loaded", "off": "disabled"}
    assert {name: file.data for name, file in source.files.items()} == {str(path): path.read_bytes()}
    assert ENVIRONMENT_VALUE in mac.ctl("print", mac.gui).stdout
    assert ENVIRONMENT_VALUE not in repr(source)


def test_an_apple_label_counts_only_with_a_plist_here(mac, tmp_path):
    mac.load("application.com.example.notes.1.2", folder=tmp_path)
    assert launchd.capture("launchd") == Source("launchd", "absent", {}, {})
    mac.load("com.apple.mine")
    assert launchd.capture("launchd").live == {"com.apple.mine": "loaded"}


@pytest.mark.parametrize(
    ("data", "label"),
    [
        (XML, "job"),
        (plistlib.dumps({"Label": "job"}, fmt=plistlib.FMT_BINARY), "job"),
        (b"\xef\xbb\xbf" + XML.replace(b"\n", b"\r\n"), "job"),
        (b"\n  " + XML, "job"),
        (XML.partition(b"\n")[2], "job"),
        (XML.replace(b"<dict>", b"<dict><!-- <key>Label</key><string>no</string> -->"), "job"),
        *((data, "file") for data in (b"", XML[:-20], b"bplist00junk", plistlib.dumps([1]))),
        (plistlib.dumps({"Label": 3}), "file"),
    ],
)
def test_the_label_key_names_the_job_and_failing_that_the_file(data, label):
    source = Source("launchd", "present", {"/x/file.plist": File(data)})
    assert launchd.subjects(source) == {"/x/file.plist": label}


def test_only_the_services_block_is_read(mac, fp):
    answer(fp, mac, "print-disabled", mac.gui, stdout="disabled services = (no disabled services)\n")
    listing = "x = {\n\tservices = {\n\t\t  0   (pe) \ta\n\t\t 71    -15 \tb\n\t}\n"
    answer(fp, mac, "print", mac.gui, stdout=listing + "\tunmanaged processes = {\n\t\t9 - \tc\n\t}\n}\n")
    answer(fp, mac, "print", f"user/{os.getuid()}", stdout="x = {\n\tservices = {\n\t}\n}\n")
    assert launchd.capture("launchd").live == {"a": "loaded", "b": "loaded"}


@pytest.mark.parametrize(
    "result",
    [{"stdout": "new format"}, {"stdout": "\tservices = {\n\t\ta\n\t}\n"}, {"returncode": 5}],
)
def test_a_failed_or_strange_listing_is_not_taken_for_an_empty_one(mac, fp, result):
    mac.write("a")
    answer(fp, mac, "print-disabled", mac.gui)
    answer(fp, mac, "print", mac.gui, **result)
    source = launchd.capture("launchd")
    assert source.live is None and len(source.files) == 1
    assert source.reason.startswith(f"launchctl print {mac.gui}: ")


def test_only_a_missing_domain_falls_back(mac, fp):
    answer(fp, mac, "print-disabled", mac.gui, returncode=1, stderr="Operation not permitted\n")
    assert launchd.capture("launchd").reason.endswith(f"{mac.gui}: Operation not permitted")
    user = f"user/{os.getuid()}"
    answer(fp, mac, "print-disabled", mac.gui, returncode=125)
    answer(fp, mac, "print-disabled", user, returncode=112)
    assert launchd.capture("launchd").reason.endswith(f"{user}: exit status 112")


def test_an_unreadable_folder_is_not_captured(mac):
    mac.agents.parent.symlink_to(mac.agents.parent)
    source = launchd.capture("launchd")
    assert (source.state, source.reason) == ("not captured", "~/Library/LaunchAgents could not be read")


def test_an_ordinary_capture_does_not_import_plistlib(mac):
    mac.load("a")
    code = (
        "import sys; from vitals_snapshots.schedulers import launchd; source = launchd.capture('launchd');"
        "print(source.live, launchd.changes(source, source), 'plistlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'a': 'loaded'} [] False\n"
