"""The user, folder and variables with which the manager starts a service."""

import glob
import os
import pwd
import re
import shlex
from collections.abc import Callable, Iterator, Mapping

from vitals_core.files import as_text
from vitals_core.inventory import Problem
from vitals_core.paths import tilde
from vitals_core.programs import Surroundings
from vitals_snapshots.schedulers.systemd.expansion import UNKNOWN, Rejected, split, user_name, with_specifiers
from vitals_snapshots.schedulers.systemd.unitfile import UnitFile
from vitals_snapshots.schedulers.tree import read_tree

SEARCH_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
_MADE_FOLDERS = ("RuntimeDirectory", "StateDirectory", "CacheDirectory", "LogsDirectory")
_IDENTITY_GUARDS = ("ConditionHost", "ConditionUser", "ConditionEnvironment")
_PATH_GUARDS: dict[str, Callable[[str], bool]] = {
    "ConditionPathExists": os.path.exists,
    "ConditionPathExistsGlob": lambda pattern: any(glob.iglob(pattern)),
    "ConditionPathIsDirectory": os.path.isdir,
    "ConditionPathIsMountPoint": os.path.ismount,
    "ConditionPathIsReadWrite": os.path.exists,
    "ConditionPathIsSymbolicLink": os.path.islink,
    "ConditionDirectoryNotEmpty": lambda path: any(glob.iglob(f"{glob.escape(path)}/*", include_hidden=True)),
    "ConditionFileNotEmpty": lambda path: os.path.isfile(path) and os.path.getsize(path) > 0,
    "ConditionFileIsExecutable": lambda path: os.path.isfile(path) and os.access(path, os.X_OK),
}


class Environment:
    """Gathers `problems` and `unknowns` as it reads the service's settings."""

    def __init__(
        self, settings: UnitFile, specifiers: Mapping[str, str], inherited: Mapping[str, str], is_system: bool
    ) -> None:
        self.settings, self.specifiers = settings, specifiers
        self.problems: list[Problem] = []
        self.unknowns: list[str] = []
        self.user, self.home = self._account()
        self.variables = {**inherited, "HOME": self.home, "USER": self.user, "LOGNAME": self.user}
        custom = [part for value in self.values("ExecSearchPath") for part in value.split(":")]
        self.search_path = custom or SEARCH_PATH
        if custom or is_system:
            self.variables["PATH"] = ":".join(self.search_path)
        self._read_variables()
        self.cwd = self._working_directory("/" if is_system else self.home)
        for key in ("StandardOutput", "StandardError"):
            kind, _, path = (self.values(key) or [""])[-1].partition(":")
            if kind in ("file", "append", "truncate") and path.startswith("/"):
                self._need(os.path.dirname(path), f"the folder for {key}=", "mkdir -p")

    def surroundings(self) -> Surroundings:
        known = {name: value for name, value in self.variables.items() if UNKNOWN not in value}
        return Surroundings(
            path=known["PATH"].split(":") if "PATH" in known else SEARCH_PATH,
            cwd=self.cwd,
            home=self.home,
            variables=known,
            interactive_path=os.get_exec_path(),
            user=None if self.user == user_name() else self.user,
        )

    def guard(self) -> str:
        """A condition under which the unit may be skipped, so that what it lacks is no fault."""
        for key in dict.fromkeys(s.key for s in self.settings.settings if s.key.startswith("Condition")):
            for value in self.values(key, "Unit"):
                path = value.lstrip("|! ")
                if key in _PATH_GUARDS:
                    if UNKNOWN in path or _PATH_GUARDS[key](path) == value.lstrip("| ").startswith("!"):
                        return f"{key}="
                elif key in _IDENTITY_GUARDS and value not in (self.specifiers["H"], self.user):
                    return f"{key}="
        mounts = (path for value in self.values("RequiresMountsFor", "Unit") for path in value.split())
        return "" if all(map(os.path.exists, mounts)) else "RequiresMountsFor="

    def values(self, key: str, section: str = "Service") -> list[str]:
        return [self._expanded(value) for value in self.settings.values(section, key)]

    def _expanded(self, text: str) -> str:
        try:
            return with_specifiers(text, self.specifiers)
        except Rejected:
            return UNKNOWN

    def _account(self) -> tuple[str, str]:
        name = (self.values("User") or [self.specifiers["u"]])[-1]
        if name == self.specifiers["u"]:
            return name, self.specifiers["h"]
        if UNKNOWN in name or self.settings.flag("Service", "DynamicUser"):
            return "another user", "/"
        try:
            account = pwd.getpwuid(int(name)) if name.isdecimal() else pwd.getpwnam(name)
        except (KeyError, OverflowError, UnicodeError):
            if not name.isdecimal():
                self.problems.append(Problem(f"User={name} does not exist"))
            return name, "/"
        return account.pw_name, account.pw_dir

    def _read_variables(self) -> None:
        for line in self.settings.values("Service", "Environment"):
            try:
                pairs = [self._expanded(word.text).partition("=") for word in split(line)]
            except Rejected:
                self.unknowns.append("an Environment= line has a quote that is not closed")
                continue
            self.variables |= {name: value for name, equals, value in pairs if equals}
        for value in self.values("EnvironmentFile"):
            pattern = value.removeprefix("-")
            found = sorted(glob.glob(pattern)) if pattern.startswith("/") and UNKNOWN not in pattern else []
            if not found and value.startswith("/"):
                self._need(pattern, "EnvironmentFile")
            elif not value.startswith(("-", "/", UNKNOWN)):
                message = f"EnvironmentFile={value} is ignored: it is not an absolute path"
                self.problems.append(Problem(message, severity="warning"))
            files, unreadable = read_tree(map(os.path.realpath, found), 0)
            for file in files.values():
                self.variables.update(assignments(as_text(file.data)))
            if unreadable or UNKNOWN in pattern:
                self.variables["PATH"] = UNKNOWN

    def _working_directory(self, default: str) -> str:
        written = self.settings.value("Service", "WorkingDirectory")
        try:
            value = with_specifiers(written, self.specifiers) or default
        except Rejected as error:
            if not written.startswith("-"):
                self.problems.append(Problem(f"systemd rejects WorkingDirectory=: {error}"))
            return UNKNOWN
        path = self.home if value in ("~", "-~") else value.removeprefix("-")
        if value.startswith("-"):
            return path if UNKNOWN in path or (path.startswith("/") and os.path.isdir(path)) else "/"
        if not path.startswith(("/", UNKNOWN)):
            hint = "write %h for the home folder, and no quotes"
            self.problems.append(Problem(f"systemd rejects WorkingDirectory={value}: not absolute ({hint})"))
            return UNKNOWN
        return path if value == default or self._need(path, "WorkingDirectory") else UNKNOWN

    def _need(self, path: str, what: str, cure: str = "") -> bool:
        """Whether the path is there. If not, it is recorded as a problem or as undecided."""
        try:
            if UNKNOWN not in path:
                os.stat(path)
                return True
        except (FileNotFoundError, NotADirectoryError):
            made = (name for key in _MADE_FOLDERS for value in self.values(key) for name in value.split())
            if not any(f"/{name.partition(':')[0].strip('/')}/" in f"{path}/" for name in made):
                fix = f"{cure} {shlex.quote(path)}" if cure else ""
                self.problems.append(Problem(f"{what} {tilde(path)} does not exist", fix))
            return False
        except OSError:
            pass
        self.unknowns.append(f"{what} cannot be checked from here")
        return False


def assignments(text: str) -> Iterator[tuple[str, str]]:
    """An environment file's variables. A value with escapes or inner quotes is left unknown."""
    for name, value in re.findall(r"^[ \t]*(\w+)[ \t]*=(.*)$", text, re.MULTILINE):
        plain = re.fullmatch(r""""([^"\\]*)"|'([^']*)'|([^"'\\]*)""", value.strip())
        yield name, plain[plain.lastindex or 0] if plain else UNKNOWN
