"""What makes cron pass over every job of a file."""

import os
import re
import shlex

from vitals_core.inventory import Problem
from vitals_snapshots.schedulers.cron.dialect import Dialect

_SET_ASIDE = r"^[.#]|~$|\.(?:bak|backup|old|orig|save|off|disabled?|swp|dpkg-\w+|ucf-\w+|rpm\w+)$"


def in_drop_folder(path: str) -> bool:
    return os.path.basename(os.path.dirname(path)) == "cron.d"


def _ignored_by_name(path: str, dialect: Dialect) -> bool:
    return in_drop_folder(path) and not re.fullmatch(dialect.file_names, os.path.basename(path))


def is_set_aside(path: str, dialect: Dialect) -> bool:
    """Whether the file has a name that is given in order to make cron ignore it."""
    return _ignored_by_name(path, dialect) and bool(re.search(_SET_ASIDE, os.path.basename(path)))


def file_problems(path: str, data: bytes, mode: int, dialect: Dialect) -> list[Problem]:
    """For the system's files, which no `crontab` command has vetted."""
    problems, quoted = [], shlex.quote(path)
    if _ignored_by_name(path, dialect):
        folder, name = os.path.split(path)
        better = shlex.quote(f"{folder}/{re.sub(r'[^A-Za-z0-9_-]', '-', name)}")
        message = f"cron ignores {path}: its name may hold only letters, digits, - and _"
        problems.append(Problem(message, f"sudo mv -n {quoted} {better}"))
    if mode & 0o022:
        problems.append(Problem(f"cron ignores {path}: others may write to it", f"sudo chmod go-w {quoted}"))
    if _owner(path):
        problems.append(Problem(f"cron ignores {path}: root does not own it", f"sudo chown root {quoted}"))
    if dialect.strict:
        last = data.rpartition(b"\n")[2].strip()
        if last and not last.startswith(b"#"):
            message = f"cron ignores {path}: its last line has no newline"
            problems.append(Problem(message, f"echo | sudo tee -a {quoted}"))
        if re.search(rb"(?m)^[ \t]*\r$", data):
            message = f"cron ignores {path}: a blank line holds a carriage return"
            problems.append(Problem(message, f"sudo sed -i 's/\\r$//' {quoted}"))
        if empty := re.search(rb"(?m)^[ \t]*(\w+)[ \t]*=[ \t]*$", data):
            name = empty[1].decode()
            problems.append(Problem(f"cron ignores {path}: {name}= has no value", f'write {name}=""'))
    return problems


def _owner(path: str) -> int:
    try:
        return os.stat(path).st_uid
    except OSError:
        return 0
