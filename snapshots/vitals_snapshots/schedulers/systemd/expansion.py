"""What systemd makes of a setting's text: quoting, `%` specifiers and `$` variables."""

import os
import pwd
import re
from collections.abc import Mapping
from typing import NamedTuple

from vitals_core import paths
from vitals_core.files import as_bytes, as_text
from vitals_snapshots.schedulers.systemd import folders
from vitals_snapshots.schedulers.systemd.names import is_template, stem_of

# Stands for what only the manager knows. No argument or path can hold it.
UNKNOWN = "\0"

_SPECIFIERS = "aAbBcCdDEfgGhHiIjJlLmMnNopPqrRsStTuUvVwWyY"
_SYSTEM = {"h": "/root", "u": "root", "U": "0", "t": "/run", "E": "/etc"}
_SYSTEM_FOLDERS = {"S": "/var/lib", "C": "/var/cache", "L": "/var/log"}
_WORD = re.compile(r"""(?:[^\s"'\\]|\\.|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')+|(\S)""", re.ASCII)
_QUOTED = re.compile(r"""\\.|"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'""")
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|[0-3][0-7]{2}|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|.)")
_ESCAPED = dict(zip(b"abfnrtvs\\\"';", b"\a\b\f\n\r\t\v \\\"';", strict=True))


class Rejected(ValueError):
    """systemd cannot parse the text."""


class Word(NamedTuple):
    text: str
    written: str


def split(line: str) -> list[Word]:
    words = []
    for match in _WORD.finditer(line):
        if match[1]:
            raise Rejected("a quote is not closed")
        bare = _QUOTED.sub(lambda part: part[part.lastindex or 0], match[0])
        words.append(Word(_unescaped(bare), match[0]))
    return words


def _unescaped(text: str) -> str:
    def replace(match: re.Match[bytes]) -> bytes:
        code = match[1]
        if len(code) == 1:
            return bytes([_ESCAPED[code[0]]]) if code[0] in _ESCAPED else match[0]
        if code.startswith(b"u"):
            return chr(int(code[1:], 16)).encode()
        return bytes([int(code[1:], 16) if code.startswith(b"x") else int(code, 8)])

    return as_text(_ESCAPE.sub(replace, as_bytes(text))) if "\\" in text else text


def user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return UNKNOWN


def manager_specifiers(is_system: bool) -> dict[str, str]:
    """They describe the manager's own user, whatever `User=` says."""
    shared = {"%": "%", "H": os.uname().nodename, "T": "/tmp", "V": "/var/tmp"}
    if is_system:
        return shared | _SYSTEM | _SYSTEM_FOLDERS
    # A user's %S and %L moved between releases, so they stay unknown.
    return shared | {
        "h": str(paths.home()),
        "u": user_name(),
        "U": str(os.getuid()),
        "t": os.path.dirname(folders.runtime_folder()),
        "E": str(paths.xdg_config()),
        "D": str(paths.xdg_data()),
    }


def unit_specifiers(unit: str) -> dict[str, str]:
    prefix, _, instance = stem_of(unit).partition("@")
    known = {"p": prefix, "j": prefix.rpartition("-")[2]}
    if not is_template(unit):
        known["i"] = instance
    known |= {key.upper(): _unescaped(value.replace("-", "/")) for key, value in known.items()}
    if not is_template(unit):
        known |= {"n": unit, "N": stem_of(unit), "f": "/" + (known["I"] or known["P"]).lstrip("/")}
    return known


def with_specifiers(text: str, specifiers: Mapping[str, str]) -> str:
    def replace(match: re.Match[str]) -> str:
        if match[1] not in specifiers and match[1] not in _SPECIFIERS:
            raise Rejected(f"{match[0]} is not a specifier (write %{match[0]} for a percent sign)")
        return specifiers.get(match[1], UNKNOWN)

    return re.sub(r"%([A-Za-z0-9%])", replace, text) if "%" in text else text


def with_variables(word: str, variables: Mapping[str, str]) -> list[str]:
    """`$A` counts only as a whole word, and is split; `${A}` counts anywhere."""
    if "$" not in word:
        return [word]
    if re.fullmatch(r"\$\w+", word):
        try:
            return [part.text for part in split(variables.get(word[1:], UNKNOWN))]
        except Rejected:
            return [UNKNOWN]
    return [re.sub(r"\$\$|\$\{([^}:]*)\}", lambda m: variables.get(m[1], UNKNOWN) if m[1] else "$", word)]
