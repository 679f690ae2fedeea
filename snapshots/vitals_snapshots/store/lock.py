"""The one lock on the state folder."""

import contextlib
from collections.abc import Iterator

import filelock

from vitals_core.files import make_private_dir
from vitals_core.paths import state_dir
from vitals_snapshots.store import Busy

WAIT_SECONDS = 20


class StateLock:
    """A child that inherits `descriptor` keeps the lock held even if this process is killed."""

    def __init__(self) -> None:
        make_private_dir(state_dir())
        self.descriptor = -1
        self._lock = filelock.FileLock(
            state_dir() / "lock",
            mode=0o600,
            preserve_lock_file=True,
            fallback_to_soft=False,
            on_acquired=lambda descriptor: setattr(self, "descriptor", descriptor),
        )

    @property
    def is_held(self) -> bool:
        return self._lock.is_locked

    def acquire(self) -> None:
        if not self.is_held:
            try:
                self._lock.acquire(timeout=WAIT_SECONDS, poll_interval=0.005)
            except TimeoutError:
                raise Busy(f"another process has held vitals' lock for {WAIT_SECONDS} seconds") from None

    def release(self) -> None:
        self._lock.release(force=True)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Hold the lock for the block, and afterwards leave it as it was found."""
        was_held = self.is_held
        self.acquire()
        try:
            yield
        finally:
            if not was_held:
                self.release()
