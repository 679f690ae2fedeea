"""Which start-up files put the shims first in PATH, and what they say.

Each file gets one line that sources a script of ours, so dotfiles shared with a machine that has no
vitals keep working.
"""

import os
import re
import shlex
import shutil
import subprocess
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vitals_core.errors import VitalsError
from vitals_core.files import as_text
from vitals_core.paths import home, shim_dir, tilde, xdg_config
from vitals_installer import launcher
from vitals_installer.editors import own_file, shell_file
from vitals_installer.plan import Wish, read

_SH_SCRIPT = """\
# Moves the shims to the front of PATH.
_vitals_shims=@SHIMS@
_vitals_rest="${PATH:+:${PATH}}:"
while [ "${_vitals_rest#*":${_vitals_shims}:"}" != "${_vitals_rest}" ]; do
    _vitals_rest="${_vitals_rest%%":${_vitals_shims}:"*}:${_vitals_rest#*":${_vitals_shims}:"}"
done
export PATH="${_vitals_shims}${_vitals_rest%:}"
unset _vitals_shims _vitals_rest
command -v vitals >/dev/null 2>&1 || PATH="${PATH}:"@SPARE@
"""

_FISH_SCRIPT = """\
# Moves the shims to the front of PATH.
set -l shims @SHIMS@
set -l rest
for folder in $PATH
    test "$folder" = "$shims"; or set -a rest $folder
end
set -gx PATH $shims $rest
command -q vitals; or set -a PATH @SPARE@
"""


class StartupFile(NamedTuple):
    shell: str
    path: Path
    read_by: str
    wanted: bool  # If not, it is only searched for a line that an earlier install left.


class Wiring(NamedTuple):
    shell: str
    path: Path
    wired: bool


def startup_files() -> list[StartupFile]:
    return [*_bash_files(), *_zsh_files(), *_fish_files()]


def wiring() -> list[Wiring]:
    """The start-up files that should hold our line or do, and whether each holds it."""
    found = [(file, _holds_our_line(file.path)) for file in startup_files()]
    return [Wiring(file.shell, file.path, wired) for file, wired in found if file.wanted or wired]


def wishes(*, everywhere: bool = False) -> list[Wish]:
    """Our scripts, then the files that source them. `everywhere` adds those that install would skip."""
    if not everywhere and re.search(r"[:\n]", str(shim_dir())):
        raise VitalsError(
            f"{tilde(shim_dir())} cannot go in PATH: it holds a colon or a line break. "
            "Set XDG_DATA_HOME to another folder."
        )
    files = [file for file in startup_files() if everywhere or file.wanted]
    shells = ["sh", *(file.shell for file in files)]
    scripts = {script_path(shell): _script_wish(shell) for shell in shells}
    return [*scripts.values(), *map(_line_wish, files)]


def script_path(shell: str) -> Path:
    return shim_dir().with_name("path.fish" if shell == "fish" else "path.sh")


def source_command(shell: str) -> str:
    """What puts the shims first in a shell that is already running."""
    return f'{"source" if shell == "fish" else "."} "{inside_quotes(script_path(shell), shell)}"'


def inside_quotes(path: Path, shell: str = "sh") -> str:
    """The path as it goes between double quotes, from $HOME so that it suits the user's other machines."""
    special = r'([\\"$])' if shell == "fish" else r'([\\"$`])'
    prefix, rest = ("$HOME/", path.relative_to(home())) if path.is_relative_to(home()) else ("", path)
    return prefix + re.sub(special, r"\\\1", str(rest))


def are_wired() -> bool:
    """Whether the shims were installed. `vitals run` also writes shims, but not this script."""
    return os.path.exists(script_path("sh"))


def login_shell() -> str:
    return os.path.basename(os.environ.get("SHELL", ""))


def _script_wish(shell: str) -> Wish:
    body = _FISH_SCRIPT if shell == "fish" else _SH_SCRIPT
    for mark, folder in (("@SHIMS@", str(shim_dir())), ("@SPARE@", str(launcher.spare_folder()))):
        fish_quoted = "'" + re.sub(r"([\\'])", r"\\\1", folder) + "'"
        body = body.replace(mark, fish_quoted if shell == "fish" else shlex.quote(folder))
    add = partial(own_file.add, content=f"# {own_file.MARK}\n{body}")
    return Wish(script_path(shell), "own-file", "puts the shims first in PATH", add)


def _line_wish(file: StartupFile) -> Wish:
    source = source_command(file.shell)
    script = source.partition(" ")[2]
    if file.shell == "fish":
        command = f"if test -r {script}; {source}; end"
    else:
        command = f"if [ -r {script} ]; then {source}; fi"
    by_hand = f"Add this line at its end:\n    {shell_file.marked(command)}"
    add = partial(shell_file.add, command=command)
    return Wish(file.path, "shell-file", f"shims for {file.read_by}", add, by_hand)


def _holds_our_line(path: Path) -> bool:
    try:
        return shell_file.holds(as_text(read(path) or b""))
    except (OSError, VitalsError):
        return False


def _has(shell: str, *files: Path) -> bool:
    return login_shell() == shell or shutil.which(shell) is not None or any(map(os.path.exists, files))


def _bash_files() -> list[StartupFile]:
    rc, profile = home() / ".bashrc", home() / ".profile"
    own_logins = [home() / ".bash_profile", home() / ".bash_login"]
    has_bash = _has("bash", rc, *own_logins)
    # bash reads only the first that exists, so a new .bash_profile would hide the user's .profile.
    login = next(filter(os.path.exists, own_logins), profile)
    uses_sh = login_shell() in ("sh", "dash", "ash", "ksh")
    return [
        StartupFile("bash", rc, "interactive bash", has_bash),
        *(StartupFile("bash", path, "login bash", path == login) for path in own_logins),
        StartupFile("bash", profile, "login bash and sh", uses_sh or (has_bash and login == profile)),
    ]


def _zsh_files() -> list[StartupFile]:
    first = Path(os.environ.get("ZDOTDIR") or home()).absolute()
    folder = _zdotdir() or first
    has_zsh = _has("zsh", first / ".zshenv", folder / ".zshrc")
    # .zshenv may itself set ZDOTDIR; a zsh that inherits the new value then reads the other .zshenv.
    # macOS runs path_helper after .zshenv, hence .zprofile.
    needed = {first / ".zshenv", folder / ".zshenv", folder / ".zprofile"} if has_zsh else set()
    readers = {".zshenv": "every", ".zprofile": "login", ".zshrc": "interactive", ".zlogin": "login"}
    paths = dict.fromkeys(place / name for place in (first, folder, home()) for name in readers)
    return [
        StartupFile(
            "zsh",
            path,
            f"{readers[path.name]} zsh",
            path in needed or (os.path.exists(path) and (path.parent == folder or path.name == ".zshenv")),
        )
        for path in paths
    ]


def _zdotdir() -> Path | None:
    """Only zsh can say where ZDOTDIR points once the system's and the user's zshenv have run."""
    try:
        output = subprocess.run(
            ["zsh", "-c", r'printf "\0%s\0" "${ZDOTDIR:-$HOME}"'],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=3,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    answer = re.search(rb"\0(/[^\0]*)\0", output)
    return Path(os.fsdecode(answer[1])) if answer else None


def _fish_files() -> list[StartupFile]:
    folder = xdg_config() / "fish"
    has_fish = _has("fish", folder / "config.fish")
    # conf.d still works when config.fish is read-only or exits early; config.fish has the last word.
    return [
        StartupFile("fish", folder / "conf.d" / "vitals.fish", "every fish", has_fish),
        StartupFile("fish", folder / "config.fish", "fish, after its other settings", has_fish),
    ]
