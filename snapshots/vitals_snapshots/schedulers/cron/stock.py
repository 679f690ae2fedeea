"""Tell the jobs that packages brought from those that somebody added."""

import hashlib
import os
import re
from collections.abc import Sequence

from vitals_core.files import as_bytes, as_text
from vitals_snapshots.schedulers.cron.dialect import contents
from vitals_snapshots.schedulers.cron.table import Job

DPKG = "/var/lib/dpkg"
_PERIODIC = (
    r"(?:test -x /usr/sbin/anacron \|\| [({] )?(?:cd / && )?run-parts (?:--report )?"
    r"/etc/cron\.(?:hourly|daily|weekly|monthly|yearly)(?:;? [)}])?"
)
# For systems without dpkg: a file's name, and the program that its package's jobs run.
_KNOWN = {
    "0hourly": "run-parts",
    "anacron": "anacron",
    "certbot": "certbot",
    "dailyjobs": "run-parts",
    "e2scrub_all": "e2scrub_all",
    "mdadm": "checkarray",
    "php": "sessionclean",
    "raid-check": "raid-check",
    "sysstat": "/sa/sa",
}


def conffiles() -> dict[str, tuple[str, str]] | None:
    """The package and shipped MD5 of each cron file that dpkg knows, or None without dpkg."""
    status = contents(f"{DPKG}/status")
    found = {}
    for match in re.finditer(rb"\n (/etc/cron(?:tab|\.d/\S+)) (\w+)", status):
        start = status.rfind(b"Package: ", 0, match.start()) + len(b"Package: ")
        found[as_text(match[1])] = as_text(status[start : status.index(b"\n", start)]), as_text(match[2])
    return found if status else None


def stock_lines(
    path: str, data: bytes, jobs: Sequence[Job], packaged: dict[str, tuple[str, str]] | None
) -> set[int]:
    package, shipped = (packaged or {}).get(path, ("", ""))
    if ".dpkg-" in path or (package and hashlib.md5(data, usedforsecurity=False).hexdigest() == shipped):
        return {job.number for job in jobs}
    programs: list[str] = []
    if package:
        # Somebody edited the file, so only a job that runs one of the package's programs is its own.
        listed = contents(f"{DPKG}/info/{package}.list").split(b"\n")
        words = {word for job in jobs for word in job.command.split()}
        programs = [word for word in words if as_bytes(word) in listed and _is_program(word)]
    elif packaged is None and os.path.basename(path) in _KNOWN:
        programs = [_KNOWN[os.path.basename(path)]]
    return {
        job.number
        for job in jobs
        if re.fullmatch(_PERIODIC, " ".join(job.command.split()))
        or any(map(job.command.__contains__, programs))
    }


def _is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)
