"""A file that is wholly ours, known by a mark that any comment syntax can carry."""

from vitals_core.errors import VitalsError

MARK = "Written by `vitals install`; `vitals uninstall` removes it."


def add(text: str | None, content: str) -> str:
    if text and MARK not in text:
        raise VitalsError("vitals did not write it")
    return content


def remove(text: str) -> str | None:
    return None if MARK in text else text
