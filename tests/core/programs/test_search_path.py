"""How each shell reads PATH."""

import pytest

from vitals_core.programs import Surroundings, check_shell


@pytest.mark.parametrize(("shell", "is_found"), [("/bin/bash", True), ("/bin/dash", False)])
def test_only_bash_expands_a_tilde_in_path(tmp_path, shell, is_found):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/tool").write_text("#!/bin/sh\n")
    (tmp_path / "bin/tool").chmod(0o755)
    surroundings = Surroundings(["~/bin"], str(tmp_path), str(tmp_path), {"SHELL": shell})
    assert (not check_shell("tool", surroundings).problems) == is_found
