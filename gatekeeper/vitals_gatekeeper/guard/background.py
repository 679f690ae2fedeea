"""Work that a hook or a status line leaves running, so that the host need not wait for it."""

import os
import sys


def start(module: str) -> int:
    """Run `python -m module` and give its process id. Raises OSError."""
    # A host waits until the pipes that it gave us are closed, so the child must not hold them.
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
    # -P keeps the project's own files, in the working folder, from being imported.
    argv = [sys.executable, "-P", "-m", module]
    # A group and not a session, because some builds of Python raise NotImplementedError for `setsid`.
    return os.posix_spawn(sys.executable, argv, os.environ, file_actions=quiet, setpgroup=0)


def step_aside() -> None:
    """The child's first act: let go of what else it inherited, and of the processor."""
    os.closerange(3, 256)
    os.nice(10)
