"""A walk through a shell command that follows its guards, its folder and its variables.

Each step gives a status: True, False, or None if only a run would tell. A broken step gives None,
so that the steps after it are still checked.
"""

import os
import re
from collections.abc import Sequence

from vitals_core.programs import disk, expansion
from vitals_core.programs.builtins import NAMES, check_builtin
from vitals_core.programs.conditions import negated
from vitals_core.programs.context import UNKNOWN, Context, Report
from vitals_core.programs.execution import check_program
from vitals_core.programs.grammars import SHELLS
from vitals_core.programs.syntax import Command, Group, Redirect, Statement, TooComplex, Unparsed, Word, parse

_DECLARATIONS = ("export", "readonly", "local", "declare", "typeset")
_MAX_SHELLS = 4
_MAX_STEPS = 200


def check_script(text: str, shell: str, context: Context) -> None:
    """`shell` is the program that is handed `text`."""
    path = shell if "/" in shell else disk.find(shell, disk.search_path(context), context) or shell
    context.shell = os.path.basename(os.path.realpath(path) if disk.exists(path) else path)
    context.shells += 1
    try:
        if os.path.basename(shell) not in SHELLS:
            raise TooComplex(f"it is written for {shell}")
        if context.shells > _MAX_SHELLS:
            raise TooComplex(f"it nests more than {_MAX_SHELLS} shells")
        if UNKNOWN in text:
            raise TooComplex("it is put together at run time")
        _run(parse(text), context)
    except RecursionError:
        context.unknown("the command was not checked, as it is nested too deeply")
    except Unparsed as cause:
        if not isinstance(cause, TooComplex) and (complaint := _syntax_error(text, context.shell)):
            context.problem(f"the shell cannot parse the command: {complaint}")
        else:
            context.unknown(f"the command was not checked, as {cause}")


def _syntax_error(text: str, shell: str) -> str | None:
    """The system's own shell has the last word. With -n it reads commands and runs none."""
    import subprocess

    if shell not in ("sh", "dash", "bash"):
        return None
    try:
        done = subprocess.run(
            [f"/bin/{shell}", "-n", "-c", "--", text],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env={},
            timeout=2,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return re.sub(r"^.*?\d+: ", "", done.stderr.partition("\n")[0]) if done.returncode else None


def _run(statement: Statement, context: Context) -> bool | None:
    if context.ended:
        _skip(statement, context)
        return None
    for redirect in statement.redirects:
        _redirect(redirect, context)
    _substitutions(statement.words, context)
    if isinstance(statement, Command):
        return _command(statement, context)
    children = statement.children
    match statement.kind:
        case "&&" | "||":
            return _either(statement, context)
        case "not":
            return negated(_run(children[0], context))
        case "if":
            return _conditional(children, context)
        case "sequence":
            return [None, *(_run(child, context) for child in children)][-1]
        case "function":
            context.functions |= {statement.variable}
        case "loop" | "case":
            context.variables.pop(statement.variable, None)
            for child in children:
                _run(child, branch := context.fork())
                context.merge(branch, context.fork())
        case _:
            status = [_run(child, context.fork()) for child in children][-1]
            return True if statement.kind == "background" else status
    return None


def _skip(statement: Statement, context: Context) -> None:
    """A step that a guard holds back today has no problems, but it still names the job and its scripts."""
    aside = context.fork()
    aside.ended, aside.report = False, Report()
    aside.report.steps = context.report.steps
    _run(statement, aside)
    context.report.steps = aside.report.steps
    context.report.names += aside.report.names
    context.report.scripts += aside.report.scripts


def _either(group: Group, context: Context) -> bool | None:
    left, right = group.children
    goes_on = group.kind == "&&"
    report = context.report
    before = len(report.problems)
    first = _run(left, context)
    if not goes_on and _excuses(left, right):
        report.excused += report.problems[before:]
        del report.problems[before:]
    if first == goes_on:
        return _run(right, context)
    if first is not None:
        _skip(right, context)
        return first
    skipped = context.fork()
    second = _run(right, context)
    # The later steps of `a && cd b && c` run only if the cd did, so its effect is kept.
    if context.ended or not goes_on:
        context.merge(context.fork(), skipped)
    return second if second == (not goes_on) else None


def _excuses(left: Statement, right: Statement) -> bool:
    """Whether `left || right` expects that `left` may be missing: `|| true`, or another way to do it."""
    if not isinstance(right, Command) or not right.words:
        return False
    if [part.text for part in right.words[0]] in (["true"], [":"], ["/bin/true"], ["/usr/bin/true"]):
        return True
    if not isinstance(left, Command) or not left.words:
        return False
    return left.words[0] == right.words[0] or (len(left.words) > 1 and left.words[1:] == right.words[1:])


def _conditional(children: Sequence[Statement], context: Context) -> bool | None:
    if len(children) < 2:
        return _run(children[0], context) if children else True
    answer = _run(children[0], context)
    if answer:
        return _run(children[1], context)
    if answer is not None:
        _skip(children[1], context)
        return _conditional(children[2:], context)
    taken, other = context.fork(), context.fork()
    _run(children[1], taken)
    _conditional(children[2:], other)
    context.merge(taken, other)
    return None


def _substitutions(words: Sequence[Word], context: Context) -> None:
    """A failed substitution leaves a blank and the job goes on, so its problems are warnings."""
    report = context.report
    before, names, does_work = len(report.problems), len(report.names), report.does_work
    for part in (part for word in words for part in word):
        # In ${A:-$(b)}, b may never run.
        for statement in () if part.text.startswith("${") else part.commands:
            _run(statement, context.fork())
    report.problems[before:] = [problem._replace(severity="warning") for problem in report.problems[before:]]
    report.does_work = does_work
    del report.names[names:]


def _redirect(redirect: Redirect, context: Context) -> None:
    _substitutions([redirect.target], context)
    target = expansion.value(redirect.target, context)
    if redirect.operator == "<<<" and context.shell == "dash":
        context.problem("<<< is bash syntax, and this shell is dash", "run the command with bash -c")
    elif redirect.operator == "<":
        disk.check_input(target, "input file", context)
    elif redirect.operator in (">", ">>", ">|", "&>", "&>>") or (redirect.operator == ">&" and "/" in target):
        disk.check_output(target, "output", context)


def _command(command: Command, context: Context) -> bool | None:
    context.report.steps += 1
    if context.report.steps > _MAX_STEPS:
        context.unknown(f"the command was not checked past its first {_MAX_STEPS} steps")
        return None
    _substitutions([word for _, word in command.assignments], context)
    argv: list[str] = []
    for word in command.words:
        if argv and argv[0] in _DECLARATIONS:
            argv.append(expansion.value(word, context, assignment=True))
        else:
            argv += expansion.fields(word, context)
    context.report.note_paths(argv)
    inner = context.fork() if argv and command.assignments else context
    for name, word in command.assignments:
        value = expansion.value(word, inner, assignment=True)
        inner.variables[name.rstrip("+")] = inner.get(name[:-1]) + value if name.endswith("+") else value
    if not argv:
        return None
    if argv[0] in context.functions:
        context.unknown(f"the function {argv[0]} was not checked")
        context.run_unseen_code()
        context.variables["PWD"] = UNKNOWN
    elif argv[0] in NAMES:
        return check_builtin(argv, inner if argv[0] in ("exec", "command", "time") else context)
    else:
        check_program(argv, inner)
    return None
