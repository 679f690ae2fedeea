"""Ask the person at the terminal. stdin may be the new crontab, so this goes through /dev/tty."""

import os
import select
from collections.abc import Sequence

ANSWER_SECONDS = 30


def is_foreground() -> bool:
    """A background process that reads its terminal is stopped, so it must not ask."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def confirm(lines: Sequence[str], question: str) -> bool:
    """No answer in time is a no."""
    try:
        with open("/dev/tty", "r+b", buffering=0) as terminal:
            terminal.write("\n".join([*lines, f"{question} [y/N] "]).encode("utf-8", "backslashreplace"))
            answer = terminal.read(1024) if select.select([terminal], [], [], ANSWER_SECONDS)[0] else b""
            if not answer.endswith(b"\n"):
                terminal.write(b"\n")
    except OSError:
        return False
    return answer.strip().lower() in (b"y", b"yes")
