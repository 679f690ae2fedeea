"""Find the real binary behind a shim, and ask it things."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import BinaryIO

MARKER = b"# vitals-shim"
_HEAD_BYTES = 256


def is_our_shim(path: str | os.PathLike[str]) -> bool:
    """By content, so that a copy, a link or another install's shim is recognised too."""
    try:
        with open(path, "rb", buffering=0) as file:
            return MARKER in file.read(_HEAD_BYTES)
    except OSError:
        return False


def find_real(name: str) -> str | None:
    for folder in os.get_exec_path():
        path = os.path.join(folder or ".", name)
        if os.path.isfile(path) and os.access(path, os.X_OK) and not is_our_shim(path):
            return path
    return None


@contextlib.contextmanager
def complete_file(data: bytes) -> Iterator[int]:
    """A descriptor on an unlinked file that holds all of `data`.

    A pipe will not do as crontab's stdin: if its writer is killed, crontab installs what it has.
    """
    with _unlinked_file() as file:
        file.write(data)
        file.flush()
        file.seek(0)
        yield file.fileno()


def _unlinked_file() -> BinaryIO:
    if sys.platform == "linux" and hasattr(os, "memfd_create"):
        # Needs no writable folder, and no import. Python from uv or conda may be built without it.
        return open(os.memfd_create("crontab"), "w+b")
    else:
        import tempfile

        return tempfile.TemporaryFile()


def ask(
    argv: Sequence[str],
    *,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    timeout: float = 10,
    keep_open: Sequence[int] = (),
) -> subprocess.CompletedProcess[bytes]:
    """Run the real `argv[0]` with its output captured, in the C locale unless `env` is given.

    Never raises: as in a shell, the status is 127 if it cannot be run and 124 if it timed out.
    """
    real = find_real(argv[0])
    if real is None:
        return subprocess.CompletedProcess(argv, 127, b"", f"{argv[0]}: command not found".encode())
    try:
        with complete_file(stdin) if stdin else contextlib.nullcontext(subprocess.DEVNULL) as source:
            return subprocess.run(
                [real, *argv[1:]],
                stdin=source,
                env={**os.environ, "LC_ALL": "C"} if env is None else env,
                capture_output=True,
                timeout=timeout,
                pass_fds=keep_open,
                check=False,
            )
    except subprocess.TimeoutExpired:
        message = f"{argv[0]} gave no answer in {timeout:g} seconds"
        return subprocess.CompletedProcess(argv, 124, b"", message.encode())
    except OSError as error:
        return subprocess.CompletedProcess(argv, 127, b"", f"{real}: {error.strerror}".encode())
