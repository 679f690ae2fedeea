"""The errors that a front door shows as a message and never as a traceback."""


class VitalsError(Exception):
    """Something failed. The message says what happened and, where it can, what to type next."""


class UsageError(VitalsError):
    """The caller asked for something that makes no sense."""


def cause(error: Exception) -> str:
    """An error's own words, without the number and path that OSError adds."""
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)
