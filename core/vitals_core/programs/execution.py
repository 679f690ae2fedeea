"""One argument list, followed through wrappers and interpreters to what it really runs."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise

from vitals_core.programs import disk
from vitals_core.programs.context import UNKNOWN, Context
from vitals_core.programs.executables import check_executable, report_crlf
from vitals_core.programs.grammars import (
    INTERPRETERS,
    RUNNERS,
    SHELLS,
    WRAPPERS,
    Grammar,
    family,
    has,
    split_options,
)

MAX_NESTING = 16

# How well a name describes the job. The first of the best is used.
CHORE, LAUNCHER, PROGRAM, SCRIPT = range(4)
_CHORES = {"mkdir", "sleep", "date", "touch", "chmod", "cat", "tee", "logger", "mail", "dirname", "hostname"}
# These may put files anywhere below the folders they are given; builders also where they run.
_COPIERS = {"cp", "mv", "ln", "install", "rsync", "scp", "mount", "sshfs", "rclone", "chmod"}
_BUILDERS = {"make", "cmake", "ninja", "cargo", "go", "gcc", "cc", "mvn", "gradle", "gradlew", "tsc"}
_BUILDERS |= {"npm", "pnpm", "yarn", "pip", "composer", "unzip", "gunzip", "wget"}
_GIT_WRITES = {"clone", "pull", "checkout", "switch", "reset", "merge", "rebase", "submodule", "restore"}


def check_program(argv: Sequence[str], parent: Context) -> None:
    if not argv:
        return
    context = parent.fork()
    context.depth += 1
    if context.depth > MAX_NESTING:
        context.unknown(f"the command was not checked past {MAX_NESTING} nested programs")
        return
    report = context.report
    name, arguments = os.path.basename(argv[0]), argv[1:]
    before = len(report.problems)
    path = check_executable(argv[0], context)
    # A script of the user's that happens to be called `timeout` has a grammar of its own.
    is_wrapper = name in WRAPPERS and path not in report.scripts
    if is_wrapper or name in RUNNERS:
        report.names.append((LAUNCHER, name))
        (_wrapper if is_wrapper else _runner)(name, arguments, context)
        return
    if family(name) in INTERPRETERS or name == "java":
        report.names.append((LAUNCHER, name))
        _interpreter(argv[0], arguments, context)
    else:
        report.names.append(
            (SCRIPT if path in report.scripts else CHORE if name in _CHORES else PROGRAM, name)
        )
    report.does_work |= len(report.problems) == before and name not in SHELLS and name not in _CHORES
    _note_effects(name, arguments, context)


def _note_effects(name: str, arguments: Sequence[str], context: Context) -> None:
    report = context.report
    operands = [word.rpartition("=")[2] for word in arguments if "=" in word or not word.startswith("-")]
    paths = [os.path.normpath(context.absolute(word)) for word in operands if word]
    if name == "mkdir":
        report.made_folders.update(step for path in paths for step in disk.lineage(path))
        if any(UNKNOWN in path for path in paths):
            report.made_folders.add(UNKNOWN)
    elif name in _COPIERS:
        report.filled_earlier.update(paths if name == "chmod" or "-t" in arguments else paths[-1:])
    elif _builds(name, arguments):
        elsewhere = [os.path.normpath(context.absolute(b)) for a, b in pairwise(arguments) if a == "-C"]
        report.filled_earlier.update(elsewhere or [*paths, context.get("PWD")])
    elif name not in ("rm", "ls", "cat", "pgrep", "pkill", "pidof", "grep"):
        report.named_earlier.update(paths)


def _builds(name: str, arguments: Sequence[str]) -> bool:
    if name == "git":
        return not _GIT_WRITES.isdisjoint(arguments)
    if name == "tar":
        return bool(re.search(r"^[a-zA-Z]*x|(^| )(-[a-zA-Z]*x|--extract)", " ".join(arguments)))
    return family(name) in _BUILDERS


def _options(
    name: str, arguments: Sequence[str], grammar: Grammar, context: Context
) -> tuple[dict[str, str], list[str]]:
    given, rest = split_options(arguments, grammar)
    for folder in has(grammar.folder, given):
        disk.enter(folder, "working directory", context)
    for file in has(grammar.needs, given):
        disk.check_input(file, f"{name}'s input", context)
    for module in has(grammar.module, given):
        context.report.names.append((SCRIPT, module))
        context.unknown(f"only a run would show whether the module {module} is installed")
    if rest is None and not has(f"{grammar.inline} {grammar.module} --help --version", given):
        context.unknown(f"{name} has options that hide what it runs")
    return given, rest or []


def _wrapper(name: str, arguments: Sequence[str], context: Context) -> None:
    grammar = WRAPPERS[name]
    given, rest = _options(name, arguments, grammar, context)
    operands, rest = rest[: grammar.operands], rest[grammar.operands :]
    if name == "flock" and rest:
        # flock opens an existing file or folder for reading, so only a new one needs a writable place.
        if not os.path.exists(context.absolute(operands[0])):
            disk.check_output(operands[0], "lock", context)
        if rest[0] in ("-c", "--command"):
            rest = [context.variables.get("SHELL") or "/bin/sh", "-c", *rest[1:]]
    elif name in ("sudo", "doas"):
        context.user = next(iter(has("-u --user", given)), "root")
        is_login = has("-i --login", given)
        context.variables = {"PWD": UNKNOWN if is_login else context.get("PWD")}
    elif name == "env":
        for text in has("-S --split-string", given):
            rest = [UNKNOWN] if re.search(r"[\"'\\$#]|^\s*-", text) else [*text.split(), *rest]
        if has("-i --ignore-environment", given) or rest[:1] == ["-"]:
            context.variables = {"PWD": context.get("PWD"), "PATH": os.defpath}
            rest = rest[rest[:1] == ["-"] :]
        for variable in has("-u --unset", given) + ["PATH"] * ("-P" in given):
            context.variables.pop(variable, None)
    elif name == "xargs" and has("-I -i -J --replace", given):
        marker = has("-I -i -J --replace", given)[0] or "{}"
        rest = [word.replace(marker, UNKNOWN) for word in rest]
    while name in ("env", "sudo", "time") and rest and "=" in rest[0]:
        variable, _, value = rest.pop(0).partition("=")
        context.variables[variable] = value
    check_program(rest, context)


def _runner(name: str, arguments: Sequence[str], context: Context) -> None:
    verb, grammar = RUNNERS[name]
    rest = list(arguments)
    if verb:
        if verb not in arguments:
            context.report.does_work = True
            context.report.filled_earlier.add(context.get("PWD"))  # As by `uv sync`.
            return
        rest = _options(name, rest, grammar, context)[1]
        if rest[:1] != [verb]:
            return
        del rest[0]
    given, rest = _options(name, rest, grammar, context)
    context.variables["PATH"] = UNKNOWN
    if not rest:
        return
    if (
        name in ("uv", "pdm")
        and "://" not in rest[0]
        and (rest[0].endswith(".py") or has("-s --script", given))
    ):
        _script(rest[0], context)
    elif "://" in rest[0] or (name == "npx" and family(rest[0]) not in INTERPRETERS):
        context.report.names.append((PROGRAM, os.path.basename(rest[0])))
        context.unknown(f"{name} finds or fetches what it runs only at run time")
    else:
        # The runner may build the project's environment first.
        context.report.named_earlier.add(context.absolute(".venv"))
        check_program(rest, context)


def _interpreter(program: str, arguments: Sequence[str], context: Context) -> None:
    name = family(os.path.basename(program))
    if name == "java":
        if "-jar" in arguments[:-1] and not (jar := arguments[arguments.index("-jar") + 1]).startswith("-"):
            _script(jar, context)
        return
    if name in SHELLS:
        arguments = ["-" + word[1:] if re.fullmatch(r"\+[a-zA-Z]+", word) else word for word in arguments]
    given, rest = _options(name, arguments, INTERPRETERS[name], context)
    if not rest or rest[0] == "-":
        return
    if name in SHELLS and "-c" in given:
        from vitals_core.programs.shell import check_script

        # zsh reads ~/.zshenv even for -c.
        if has("-l --login -i", given) or name == "zsh" or context.variables.get("BASH_ENV"):
            context.run_unseen_code()
        check_script(rest[0], program, context)
    elif name in SHELLS:
        path = context.absolute(rest[0])
        if "/" not in rest[0] and not disk.exists(path):
            path = disk.find(rest[0], disk.search_path(context), context) or path
        _script(path, context)
        if UNKNOWN not in path and disk.first_lines(path)[0].endswith(b"\r"):
            report_crlf(path, context, fatal=False)
    elif name in ("node", "nodejs", "tsx", "ts-node"):
        if rest[0] not in ("inspect", "watch"):
            spellings = (rest[0] + ending for ending in ("", ".js", ".json", ".node", ".ts"))
            _script(next((s for s in spellings if disk.exists(context.absolute(s))), rest[0]), context)
    else:
        _script(rest[0], context)


def _script(name: str, context: Context) -> None:
    path = context.absolute(name)
    context.report.names.append((SCRIPT, os.path.basename(path)))
    disk.check_input(path, "script", context)
    if disk.exists(path):
        context.report.does_work = True
        disk.note_script(path, context)
