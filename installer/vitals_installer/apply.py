"""Carry out a plan. Copies and the record are written first, so any interruption can be uninstalled."""

import contextlib
import os
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from vitals_core.errors import VitalsError, cause
from vitals_core.files import write_atomic
from vitals_core.paths import tilde
from vitals_installer import kinds
from vitals_installer import record as records
from vitals_installer.plan import Edit, read, real


def missing_folders(folders: Iterable[Path]) -> list[str]:
    wanted = {path for folder in map(real, folders) for path in (folder, *folder.parents)}
    return sorted(str(path) for path in wanted if not path.exists())


def apply_additions(edits: Sequence[Edit], new_folders: Iterable[str]) -> None:
    _check_unchanged(edits)
    record = records.load()
    for edit in edits:
        earlier = record.files.get(str(edit.target))
        present = tuple(dict.fromkeys((*(earlier.kinds if earlier else ()), *edit.kinds)))
        original = edit.before
        if edit.before is not None:
            records.keep_copy(edit.before)
            ours = kinds.to_remove(present, [wish.kind for wish in edit.wishes], edit.before)
            original = record.original(edit.target, edit.before, ours)
        copy = None if original is None else records.keep_copy(original)
        written = records.digest(edit.after or b"")
        record.files[str(edit.target)] = records.Entry(" ".join(present), copy, written)
    records.save(record._replace(folders=sorted({*record.folders, *new_folders})))
    for edit in edits:
        _write(edit)


def apply_removals(edits: Sequence[Edit]) -> None:
    _check_unchanged(edits)
    record = records.load()
    for edit in edits:
        _write(edit)
    forgotten = [record.files.pop(str(edit.target), None) for edit in edits]
    if any(forgotten):
        # A stale entry is harmless, and a full disk must not stop an uninstall.
        with contextlib.suppress(OSError):
            records.save(record)


def remove_empty_folders(folders: Iterable[str]) -> None:
    for folder in sorted(folders, key=len, reverse=True):
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _check_unchanged(edits: Sequence[Edit]) -> None:
    # The question at the terminal may have waited for hours.
    for edit in edits:
        if read(edit.path) != edit.before:
            raise VitalsError(
                f"no file was edited: {tilde(edit.path)} changed after the plan was made. "
                "Run the command again."
            )


def _write(edit: Edit) -> None:
    target = edit.target
    try:
        if edit.after is None:
            target.unlink()
        elif edit.before is None:
            target.parent.mkdir(parents=True, exist_ok=True)
            # A host will later keep keys in its settings.
            write_atomic(target, edit.after, 0o600 if any(map(kinds.is_setting, edit.kinds)) else 0o644)
        else:
            old = target.stat()
            write_atomic(target, edit.after, stat.S_IMODE(old.st_mode))
            with contextlib.suppress(PermissionError):
                os.chown(target, old.st_uid, old.st_gid)
    except OSError as error:
        raise VitalsError(
            f"could not {edit.verb} {tilde(edit.path)}: {cause(error)}. "
            "Fix that and run the command again to finish."
        ) from error
