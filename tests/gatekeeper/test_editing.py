from pathlib import Path

import pytest

from tests.gatekeeper.gates import BACKUP, REFUSED, REPORT, SYNC, append, as_agent, refused

ADD = f"printf '{SYNC}' >>\"$1\""


def editor(machine, script):
    machine.program("editor", f"#!/bin/sh\n{script}\n")
    as_agent(machine, BACKUP).env["EDITOR"] = "editor"


def draft_in(said):
    return Path(said.split()[-1]).read_text()


def test_the_editor_opens_only_for_a_fresh_caller(machine):
    editor(machine, f"touch opened; {ADD}")
    refused(machine, "crontab -e")
    assert not (machine.home / "opened").exists()
    machine.ok(f"vitals refresh && crontab -e && {append(REPORT)}")
    assert machine.table() == BACKUP + SYNC + REPORT
    assert machine.json("log")[1]["argv"] == ["crontab", "-e"]
    assert not list((machine.state / "drafts").iterdir())


def test_a_write_gets_through_while_the_editor_is_open_and_the_draft_is_kept(machine):
    editor(machine, f"{ADD}; {append(REPORT)}")
    done = machine.sh("vitals refresh && crontab -e")
    assert (done.returncode, machine.table()) == (REFUSED, BACKUP + REPORT)
    assert "echo report" in done.stderr
    assert draft_in(done.stderr) == BACKUP + SYNC


@pytest.mark.parametrize(("script", "status"), [("true", 0), ('rm "$1"', 0), (f"{ADD}; exit 3", 1)])
def test_an_abandoned_edit_changes_nothing(machine, script, status):
    editor(machine, script)
    assert (machine.sh("vitals refresh && crontab -e").returncode, machine.table()) == (status, BACKUP)


def test_the_draft_is_kept_when_the_table_becomes_unreadable(machine):
    editor(machine, f"{ADD}; printf '#!/bin/sh\\nexit 1\\n' >bin/crontab")
    done = machine.sh("vitals refresh && crontab -e")
    assert (done.returncode, draft_in(done.stderr)) == (REFUSED, BACKUP + SYNC)
