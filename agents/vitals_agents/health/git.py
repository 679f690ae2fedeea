"""Ask git about a repository that may be a stranger's.

Only plumbing is used, because `git diff` and `git status` rewrite the index. Every way in which the
repository's config could name a program for these commands to run is switched off.
"""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vitals_core.errors import VitalsError, cause
from vitals_core.paths import tilde
from vitals_core.redact import shown

_PATIENCE = 10
_USERS_OWN = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CEILING_DIRECTORIES")
_SWITCHES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    # A partial clone fetches what it lacks, through whatever transport its config names.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "LC_ALL": "C",
}


class Repository(NamedTuple):
    root: Path
    filters: Sequence[str] = ()

    def ask(self, *words: str, given: str = "") -> str:
        """Exit status 1 is git's "no", and gives no text."""
        settings = [("core.fsmonitor", ""), ("core.hooksPath", os.devnull)]
        for name in self.filters:
            settings += [(f"{name}.{key}", "") for key in ("clean", "smudge", "process", "required")]
        # A git hook inherits GIT_DIR and its like, which would point at another repository or index.
        env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _USERS_OWN}
        env |= _SWITCHES | {"GIT_CONFIG_COUNT": str(len(settings))}
        for number, (key, value) in enumerate(settings):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        argv = ["git", "-C", str(self.root), *words]
        try:
            done = subprocess.run(
                argv, input=os.fsencode(given), capture_output=True, env=env, timeout=_PATIENCE, check=False
            )
        except OSError as error:
            raise VitalsError(f"health needs git, which did not start: {cause(error)}") from error
        except subprocess.TimeoutExpired:
            raise VitalsError(f"git {words[0]} did not answer within {_PATIENCE} s") from None
        if done.returncode not in (0, 1):
            said = os.fsdecode(done.stderr).strip()
            if "not a git repository" in said or "must be run in a work tree" in said:
                raise VitalsError(
                    f"{shown(tilde(self.root))} is not in a git repository's work tree. "
                    "Run this inside a project, or `git init` first."
                )
            raise VitalsError(f"git {words[0]}: {shown(' '.join(said.split()))}")
        return os.fsdecode(done.stdout)

    def fields(self, *words: str, given: str = "") -> list[str]:
        return self.ask(*words, given=given).split("\0")[:-1]

    def commit(self, name: str = "HEAD") -> str | None:
        return self.ask("rev-parse", "-q", "--verify", f"{name}^{{commit}}").strip() or None

    def last_commit_by(self, moment: float) -> str | None:
        return (
            self.ask("rev-list", "-1", "--first-parent", f"--min-age={int(moment)}", "HEAD", "--").strip()
            or None
        )

    def empty_tree(self) -> str:
        return self.ask("hash-object", "-t", "tree", "--stdin").strip()


def repository(folder: str | Path) -> Repository:
    """The work tree that holds `folder`."""
    outside = Repository(Path(folder).absolute())
    root = outside.ask("rev-parse", "--show-toplevel").removesuffix("\n")
    keys = outside.fields("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
    filters = sorted({key.rpartition(".")[0] for key in keys if key.count(".") > 1})
    # Older versions ignore settings passed in the environment, and so would run the programs.
    if [int(number) for number in re.findall(r"\d+", outside.ask("version"))[:2]] < [2, 31]:
        raise VitalsError("health needs git 2.31 or later")
    return Repository(Path(root), filters)
