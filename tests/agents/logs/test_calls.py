import pytest

from vitals_agents.logs import calls


def shell(command):
    return calls.shell(1, "s", 0.0, "Bash", 0, command)


def test_near_identical_commands_share_a_shape_but_not_a_digest():
    plain, trimmed = shell("make test1"), shell("make  'test2' 2>&1 | tail -n 20")
    assert plain.shape == trimmed.shape != shell("make lint").shape
    assert plain.digest != trimmed.digest


@pytest.mark.parametrize(
    ("command", "host"),
    [("ssh -p 22 me@box ls", "box"), ("cd x && timeout 5 ssh box", "box"), ("ls ~/.ssh config", None)],
)
def test_the_host_that_ssh_reaches(command, host):
    assert shell(command).target == host


def test_a_revert_swaps_the_sides_of_an_edit():
    there = calls.edit(1, "s", 0.0, "Edit", 0, "f", "a", "b")
    back = calls.patch(2, "s", 0.0, "apply_patch", 0, "*** Update File: f\n-b\n+a")
    assert (there.target, there.old, there.new) == (back.target, back.new, back.old)
