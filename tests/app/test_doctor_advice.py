"""Findings stay readable, and their fixes can be typed."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["rotate-token", "sync-cookie", "backup"])
def test_a_name_like_a_secrets_hides_none_of_the_problem(machine, name):
    machine.ok("vitals refresh")
    machine.ok(f"echo '0 3 * * * /no/{name} --password swordfish' | crontab -")
    said = machine.ok("vitals doctor jobs")
    assert f"program /no/{name} does not exist" in said
    assert "swordfish" not in said


def test_a_dangling_skill_link_is_removed_not_edited(machine):
    link = Path.home() / ".claude/skills/gone"
    link.parent.mkdir(parents=True)
    link.symlink_to("/no/such/skill")
    assert "fix: rm ~/.claude/skills/gone" in machine.ok("vitals doctor readiness")
