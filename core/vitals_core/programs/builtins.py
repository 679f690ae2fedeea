"""Commands that the shell carries out itself, and the few programs that serve as guards."""

import os
from collections.abc import Sequence

from vitals_core.programs import disk
from vitals_core.programs.conditions import evaluate, is_installed
from vitals_core.programs.context import UNKNOWN, Context
from vitals_core.programs.execution import CHORE, MAX_NESTING, check_program
from vitals_core.programs.grammars import Grammar, split_options

_POSIX = (
    ". : [ alias bg break cd command continue echo eval exec exit export false fg getopts hash jobs kill "
    "local printf pwd read readonly return set shift test times trap true type ulimit umask unalias "
    "unset wait"
)
_BASH = "[[ builtin declare disown let mapfile popd pushd readarray shopt source time typeset"
_GUARDS = ("/bin/test", "/usr/bin/test", "/usr/bin/[", "/bin/[", "which", "/usr/bin/which")
NAMES = frozenset((*_POSIX.split(), *_BASH.split(), *_GUARDS))


def check_builtin(argv: Sequence[str], context: Context) -> bool | None:
    name, arguments = os.path.basename(argv[0]), argv[1:]
    if context.shell == "dash" and name in _BASH.split():
        if name == "time" or is_installed(name, context) is not False:
            check_program(argv, context)
            return None
        fix = "write . in place of source" if name == "source" else "run the command with bash -c"
        context.problem(f"{name} is a bash command, and this shell is dash", fix)
    context.report.names.append((CHORE, name))
    operands = [word for word in arguments if word == "-" or not word.startswith("-")]
    match name:
        case "true" | ":" | "false":
            return name != "false"
        case "test" | "[" | "[[":
            return evaluate(arguments if name == "test" else arguments[:-1], context)
        case "command" | "which" | "type" | "hash" if name != "command" or {"-v", "-V"} & set(arguments[:2]):
            answers = [word in NAMES or is_installed(word, context) for word in operands]
            return False if False in answers else None if None in answers else True
        case "command" | "exec" | "builtin" | "time":
            return _prefixed(name, arguments, context)
        case "exit" | "return":
            context.ended = True
        case "cd" | "pushd":
            return _change_folder(operands[0] if operands else context.get("HOME"), context)
        case "popd":
            context.variables["PWD"] = UNKNOWN
        case "." | "source" if arguments:
            _source(arguments[0], context)
        case "eval" | "alias":
            context.run_unseen_code()
            context.unknown(f"what {name} runs is decided at run time")
        case "export" | "readonly" | "local" | "declare" | "typeset":
            pairs = (word.partition("=") for word in operands if "=" in word)
            context.variables.update((variable, value) for variable, _, value in pairs)
        case "unset" | "read" | "getopts" | "mapfile" | "readarray":
            for variable in operands:
                context.variables.pop(variable, None)
    return None


def _prefixed(name: str, arguments: Sequence[str], context: Context) -> bool | None:
    given, rest = split_options(arguments, Grammar("-a"))
    if not rest or context.depth > MAX_NESTING:
        return None
    if name != "exec" and rest[0] in NAMES:
        context.depth += 1
        status = check_builtin(rest, context)
        context.depth -= 1
        return status
    child = context.fork()
    if name == "command" and "-p" in given:
        child.variables["PATH"] = "/usr/bin:/bin:/usr/sbin:/sbin"
    check_program(rest, child)
    context.ended = name == "exec"
    return None


def _change_folder(target: str, context: Context) -> bool | None:
    if target == "-" or (context.variables.get("CDPATH") and not target.startswith(("/", "."))):
        context.variables["PWD"] = UNKNOWN
        return None
    # cd resolves `..` by name, not through links.
    path = context.absolute(target)
    return disk.enter(path if UNKNOWN in path else os.path.normpath(path), "cd target", context) or None


def _source(name: str, context: Context) -> None:
    path = context.absolute(name)
    if "/" not in name:
        candidates = [os.path.join(folder, name) for folder in disk.search_path(context)]
        found = next((candidate for candidate in candidates if disk.exists(candidate) is not False), None)
        if found is None and context.shell == "dash" and disk.exists(path):
            context.problem(f"this shell looks for the sourced file {name} only on PATH", f"write . ./{name}")
        path = found or path
    disk.check_input(path, "sourced file", context)
    context.run_unseen_code()
