"""The terms in which a host is described. The gate imports this, so it stays light."""

import os
from pathlib import Path
from typing import NamedTuple

from vitals_core.paths import home, xdg_config


class Markers(NamedTuple):
    """How a host shows itself to the commands that it runs.

    `session` and `pid` name the variables that hold those; any of `flags` only says that it is there.
    """

    host: str
    programs: tuple[str, ...]
    flags: tuple[str, ...] = ()
    session: str = ""
    pid: str = ""
    thread: str = ""
    """Stands in for `session` in releases that do not set it."""


class Place(NamedTuple):
    """A file or folder that a host reads. `Host.locate` explains `path`, whose last part may hold a `*`."""

    path: str
    syntax: str = ""
    """json, jsonc (with comments) or toml. Empty for a file that is not a config."""
    key: str = ""
    """The top-level key that holds the entries."""
    shape: str = ""
    """Servers have `command` and `args`, or with "argv" one list. Hooks are "nested" (event, matcher,
    hooks), "flat" (event, hooks), "listed" (each names its event) or a "plugin" file."""
    borrowed: bool = False
    """Another host's file, which this one also reads. Never write there on this host's behalf."""
    fallback: bool = False
    """Read only when no earlier place of its level exists."""

    @property
    def in_project(self) -> bool:
        return self.path.startswith("{project}")


class PreTool(NamedTuple):
    """How a host spells a hook that runs before every tool call."""

    event: str = "PreToolUse"
    own_file: str = ""
    """Where a host that loads a whole folder gets a file of ours. Otherwise, its first place for hooks."""
    matcher: str = ""
    command_key: str = "command"
    timeout_key: str = "timeout"
    per_second: int = 1
    """The timeout's units in one second."""
    version: int = 0
    """The top-level `version` that the file needs, if any."""
    allow: str = ""
    """What a hook must print to allow a call, where silence may block it."""


class Turn(NamedTuple):
    """The arguments that run one turn on a text from stdin, and grant no permission."""

    new: tuple[str, ...]
    resume: tuple[str, ...]
    """With `{session}` for the session's name."""


class Host(NamedTuple):
    """The first place of each kind is the one to write to, where the host has one at user level.

    Of two servers with one name, a project's beats the user's, the host's own beats a borrowed one,
    and then the later place wins.
    """

    title: str
    markers: Markers
    verified: bool
    """Whether this description was checked against the real program."""
    default_folder: str
    servers: tuple[Place, ...]
    skills: tuple[Place, ...]
    hooks: tuple[Place, ...]
    instructions: tuple[Place, ...]
    folder_variable: str = ""
    below_variable: str = ""
    """The host's folder inside the one that `folder_variable` names, if it is not that folder itself."""
    transports: tuple[str, ...] = ("stdio", "http", "sse")
    references: tuple[str, ...] = ()
    """How a server entry may name a variable: "${NAME}", "$NAME", "${env:NAME}" or "{env:NAME}"."""
    merges_servers: bool = False
    """Whether an entry adds its fields to a weaker one of the same name, instead of replacing it."""
    remove_server: str = ""
    """The command, with `{name}` and `{scope}`. One with no `{scope}` reaches only the user's servers."""
    needs_skill_description: bool = True
    trailing_commas: bool = True
    """Whether its jsonc files may have them."""
    server_options: tuple[tuple[str, object], ...] = ()
    """The fields that a new entry for a local server needs besides its command."""
    passed_variables: str = ""
    """For a host that strips a server's environment, the entry's field that lists what to pass on."""
    writable_folders: Place | None = None
    """The list of folders that its sandbox may write. `key` is the dotted way to it."""
    pre_tool: PreTool = PreTool()
    turn: Turn | None = None

    @property
    def name(self) -> str:
        return self.markers.host

    def folder(self) -> Path:
        moved = self._moved()
        return moved / self.below_variable if moved else self.locate(self.default_folder)

    def is_installed(self) -> bool:
        """Whether it has its folder or a server file of its own, or its program is on PATH."""
        own = [self.locate(place.path) for place in self.servers if not (place.in_project or place.borrowed)]
        if os.path.isdir(self.folder()) or any(map(os.path.lexists, own)):
            return True
        programs = (os.path.join(folder, self.markers.programs[0]) for folder in os.get_exec_path() if folder)
        return any(os.access(program, os.X_OK) and os.path.isfile(program) for program in programs)

    def locate(self, path: str, project: str = "") -> Path:
        """`path` starts with {folder}, {home}, {config} (XDG's), {project} or {moved}.

        {moved} is the folder that the host's variable names, and else the home folder.
        """
        anchor, _, rest = path.partition("/")
        if anchor == "{folder}":
            return self.folder() / rest
        if anchor == "{project}":
            return Path(project, rest)
        if anchor == "{moved}":
            return (self._moved() or home()) / rest
        return {"{home}": home, "{config}": xdg_config}[anchor]() / rest

    def _moved(self) -> Path | None:
        value = os.environ.get(self.folder_variable)
        return Path(os.path.abspath(os.path.expanduser(value))) if value else None
