"""Carry out a plan's steps, or spell them as commands for someone who may."""

import contextlib
import os
import shlex
import time
from collections.abc import Iterable
from pathlib import Path

from vitals_core.errors import VitalsError, cause
from vitals_core.files import as_text, temporary_beside, write_atomic
from vitals_core.paths import tilde
from vitals_core.redact import shown
from vitals_shims.real import ask
from vitals_snapshots.model import Put, Run

# systemd gives a unit 90 seconds to stop before it kills it.
_STEP_SECONDS = 100
_POLL_SECONDS = 25
_FOLDERS_OF_ONE_UNIT = (".d", ".wants", ".requires", ".upholds")


def run_steps(steps: Iterable[Put | Run], keep_open: tuple[int, ...] = ()) -> None:
    """Stop at the first step that fails. Commands inherit the descriptors in `keep_open`."""
    for step in steps:
        if isinstance(step, Run):
            _run(step, keep_open)
            continue
        try:
            _put(step)
        except OSError as error:
            raise VitalsError(f"could not {describe(step)}: {cause(error)}") from error


def describe(step: Put | Run) -> str:
    if isinstance(step, Run):
        return shown(("wait for " if step.until_fails else "run ") + shlex.join(step.argv))
    if step.file is None:
        return shown(f"remove {tilde(step.path)}")
    if step.file.link is not None:
        return shown(f"link {tilde(step.path)} to {tilde(step.file.link)}")
    return shown(f"write {tilde(step.path)}")


def _put(step: Put) -> None:
    path = Path(step.path)
    if step.file is None:
        path.unlink(missing_ok=True)
        if path.parent.name.endswith(_FOLDERS_OF_ONE_UNIT) and path.parent.name != "cron.d":
            with contextlib.suppress(OSError):
                path.parent.rmdir()
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if step.file.link is None:
        write_atomic(path, step.file.data, step.file.mode)
    else:
        temporary = temporary_beside(path)
        temporary.symlink_to(step.file.link)
        os.replace(temporary, path)


def _run(step: Run, keep_open: tuple[int, ...]) -> None:
    if step.until_fails:
        deadline = time.monotonic() + _POLL_SECONDS
        while ask(step.argv).returncode == 0:
            if time.monotonic() > deadline:
                raise VitalsError(f"gave up after {_POLL_SECONDS} seconds: {describe(step)}")
            time.sleep(0.1)
        return
    result = ask(step.argv, stdin=step.stdin, timeout=_STEP_SECONDS, keep_open=keep_open)
    if result.returncode and not step.tolerant:
        said = " ".join(as_text(result.stderr).split()) or f"exit status {result.returncode}"
        raise VitalsError(f"could not {describe(step)}: {shown(said)}")


def as_root_command(step: Put | Run, blob_path: str) -> str:
    """The step as a line to paste. `blob_path` is a file holding the bytes that the step writes."""
    if isinstance(step, Run):
        command = "sudo " + shlex.join(step.argv)
        if step.until_fails:
            return f"while {command} >/dev/null 2>&1; do sleep 1; done"
        if step.stdin:
            return f"{command} < {shlex.quote(blob_path)}"
        # An empty table must not be read from the terminal.
        return f"{command} < /dev/null" if step.argv[-1] == "-" else command
    if step.file is None:
        return shlex.join(["sudo", "rm", "-f", step.path])
    folder = shlex.join(["sudo", "mkdir", "-p", os.path.dirname(step.path)])
    if step.file.link is not None:
        return f"{folder} && " + shlex.join(["sudo", "ln", "-sfn", step.file.link, step.path])
    return f"{folder} && " + shlex.join(
        ["sudo", "install", "-m", f"{step.file.mode:o}", blob_path, step.path]
    )
