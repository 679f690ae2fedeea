"""Install and uninstall as wholes: the file edits, the shims themselves and the state folder."""

import os
import shutil
import sys
from collections.abc import Callable
from typing import NamedTuple

from vitals_core.paths import shim_dir, state_dir, tilde
from vitals_installer import apply, record, shells
from vitals_installer.plan import Plan, plan_additions, plan_removals, read
from vitals_shims.real import find_real
from vitals_shims.shims import COMMANDS, remove_shims, render, shim_interpreter, write_shims


class Setup(NamedTuple):
    plan: Plan
    shims: list[str]  # The commands whose shims are to be written or removed.
    purge: bool = False

    @property
    def changes_anything(self) -> bool:
        return bool(self.plan.edits or self.shims or self.purge)


def plan_install() -> Setup:
    plan = plan_additions(shells.wishes())
    present = [name for name in COMMANDS if find_real(name)]
    if not present:
        plan.notes.append(
            f"None of {', '.join(COMMANDS)} is in PATH, so there is nothing to guard yet. "
            "Run `vitals install --shims` again once there is."
        )
    stale = []
    for name in present:
        path = shim_dir() / name
        if os.path.lexists(path) and shim_interpreter(path) is None:
            plan.notes.append(
                f"{name} is not gated: {tilde(path)} is not a shim of ours. Move it, then install again."
            )
        elif not os.access(path, os.X_OK) or read(path) != os.fsencode(render(name, sys.executable)):
            stale.append(name)
    return Setup(plan, stale)


def install(setup: Setup, take_snapshot: Callable[[], str]) -> str:
    """Returns the id of the snapshot taken before anything changed."""
    folders = [shim_dir(), state_dir(), *(edit.target.parent for edit in setup.plan.edits)]
    new_folders = apply.missing_folders(folders)
    snapshot = take_snapshot()
    apply.apply_additions(setup.plan.edits, new_folders)
    write_shims(shim_dir(), sys.executable)
    return snapshot


def plan_uninstall(*, purge: bool) -> Setup:
    plan = plan_removals(shells.wishes(everywhere=True), record.load())
    shims = [name for name in COMMANDS if shim_interpreter(shim_dir() / name)]
    if purge and state_dir().is_symlink():
        plan.notes.append("The state folder is a link, so it is kept. Delete what it points to yourself.")
        purge = False
    return Setup(plan, shims, purge and state_dir().is_dir())


def uninstall(setup: Setup) -> None:
    folders = [*record.load().folders, str(shim_dir()), str(shim_dir().parent)]
    apply.apply_removals(setup.plan.edits)
    remove_shims(shim_dir())
    if setup.purge:
        shutil.rmtree(state_dir())
    apply.remove_empty_folders(folders)
