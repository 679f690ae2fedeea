"""Find the real binary behind a shim, and ask it things."""

import os
import subprocess
from collections.abc import Mapping, Sequence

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


def ask(
    argv: Sequence[str],
    *,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    timeout: float = 10,
) -> subprocess.CompletedProcess[bytes]:
    """Run the real `argv[0]` with its output captured, in the C locale unless `env` is given.

    Never raises: as in a shell, the status is 127 if it cannot be run and 124 if it timed out.
    """
    real = find_real(argv[0])
    if real is None:
        return subprocess.CompletedProcess(argv, 127, b"", f"{argv[0]}: command not found".encode())
    try:
        return subprocess.run(
            [real, *argv[1:]],
            input=stdin,
            env={**os.environ, "LC_ALL": "C"} if env is None else env,
            capture_output=True,
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        message = f"{argv[0]} gave no answer in {timeout:g} seconds"
        return subprocess.CompletedProcess(argv, 124, b"", message.encode())
    except OSError as error:
        return subprocess.CompletedProcess(argv, 127, b"", f"{real}: {error.strerror}".encode())
