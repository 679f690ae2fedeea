"""What the hosts' tools do, by their names and arguments."""

import os
import re
from collections.abc import Mapping

from vitals_gatekeeper.guard.model import ToolKind, ToolUse

# Copilot renames its tools for a hook in Claude Code's format. One call must need only one approval.
COPILOT_NAMES = {"Bash": "bash", "Read": "view", "Write": "create", "Edit": "edit", "Grep": "grep"}

_SEARCHES = "grep rg grepsearch searchfilecontent"
_NAMES: dict[ToolKind, str] = {
    "shell": "bash shell monitor runshellcommand runterminalcommand runterminalcmd execcommand shellcommand",
    "read": f"read view readfile readmanyfiles readmediafile notebookread viewimage {_SEARCHES}",
    "write": "write edit multiedit create replace delete writefile editfile deletefile notebookedit"
    " strreplace strreplacefile searchreplace applypatch patch",
    "schedule": "croncreate crondelete schedulercreate schedulerdelete",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_PATH_KEYS = (
    *("file_path", "filePath", "path", "paths", "absolute_path"),
    *("target_file", "notebook_path", "target_notebook"),
)
_FOLDER_KEYS = ("workdir", "cwd", "dir_path", "directory", "working_directory")
_PATCHED = r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*\S)"

_OWN_TOOL = r"(?:.*[-_:.])?vitals_(?:summary|shadow|doctor|changes|sessions|trace|usage|check)"
_OWN_COMMAND = (
    r"vitals(?: +(?:(?:budget|approvals)(?: +--json)?"
    r"|(?:refresh|shadow|doctor|log|cost|forecast|sessions|loops|burnout|--json)(?: +[\w=:.-]+)*))?"
)


def _plain(tool: str) -> str:
    return tool.replace("_", "").lower()


def described(use: ToolUse, alias: str) -> ToolUse:
    """Fill in what the call does."""
    fields: Mapping[str, object] = use.input if isinstance(use.input, dict) else {"command": use.input}
    kind = "mcp" if alias else _KINDS.get(_plain(use.tool), "other")
    if kind == "shell":
        command = fields.get("command", fields.get("cmd"))
        if command is None and _plain(use.tool) == "monitor":
            return use
        folder = next(iter(_texts(fields, _FOLDER_KEYS)), "")
        cwd = os.path.normpath(os.path.join(use.cwd, folder))
        # A call that names a folder of its own does not thereby make that the project.
        return use._replace(kind=kind, command=_line(command), cwd=cwd, project=use.project or use.cwd)
    paths = _texts(fields, _PATH_KEYS) if kind != "other" else []
    if _plain(use.tool) == "readmanyfiles":
        paths += _texts(fields, ("include",))
    if _plain(use.tool) in _SEARCHES.split():
        paths += [os.path.join(root, glob) for root in paths or [""] for glob in _searched(use.host, fields)]
    if _plain(use.tool).endswith("patch"):
        for patch in _texts(fields, ("command", "input", "patch", "patchText")):
            paths += re.findall(_PATCHED, patch)
    if use.host == "pi":
        # pi's file tools drop the @ with which a prompt mentions a file.
        paths = [path.removeprefix("@") for path in paths]
    return use._replace(kind=kind, paths=tuple(paths), alias=alias)


def _searched(host: str, fields: Mapping[str, object]) -> list[str]:
    """The globs by which a search picks the files whose lines it prints."""
    usual = "files_with_matches" if host == "claude-code" else "content"
    if fields.get("output_mode", usual) in ("files_with_matches", "count"):
        return []
    globs = _texts(fields, ("glob", "include", "include_pattern"))
    return [glob for glob in globs if not glob.startswith("!")]


def _texts(fields: Mapping[str, object], keys: tuple[str, ...]) -> list[str]:
    values = (fields.get(key) for key in keys)
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [item for item in items if item and isinstance(item, str)]


def _line(command: object) -> str:
    if isinstance(command, list):
        import shlex

        return shlex.join(map(str, command))
    return command if isinstance(command, str) else ""


def only_asks_vitals(use: ToolUse) -> bool:
    """Whether the call reads one of vitals' reports, or loads a tool's schema so that it can."""
    if use.kind == "shell":
        return bool(re.fullmatch(_OWN_COMMAND, use.command.strip()))
    name = use.tool
    if _plain(name) == "toolcall" and isinstance(use.input, dict):
        name = str(use.input.get("name"))
    return _plain(name) == "toolsearch" or bool(re.fullmatch(_OWN_TOOL, name))
