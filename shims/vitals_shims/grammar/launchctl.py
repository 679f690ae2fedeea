"""launchctl's subcommands. The sh shim is rendered from these tables too."""

from collections.abc import Sequence

from vitals_shims.grammar.call import Call, Kind, is_option, short_options

READ_VERBS = frozenset(
    (
        *("-h", "--help", "help", "version", "variant", "error", "blame", "list", "plist"),
        *("print", "print-cache", "print-disabled", "print-token", "dumpstate", "dumpjpcategory"),
        *("procinfo", "hostinfo", "resolveport", "runstats", "getenv", "export", "getrusage"),
        *("managername", "managerpid", "manageruid", "bslist", "bstree"),
    )
)
_WITH_VALUE = {"load": "SD", "unload": "SD", "submit": "lpoe"}
# These print a setting unless given more words than this.
_SETTINGS = {"limit": 1, "umask": 0}


def parse(args: Sequence[str]) -> Call:
    if not args:
        return Call("read", "", (), ())
    verb, rest = args[0], args[1:]
    if verb in ("asuser", "bsexec"):
        if len(rest) < 2 or rest[1].rpartition("/")[2] != "launchctl":
            return Call("mutate", verb, tuple(rest), ())
        wrapped = parse(rest[2:])
        return wrapped._replace(options=((verb, rest[0]), *wrapped.options))
    options: list[tuple[str, str]] = []
    operands: list[str] = []
    words = iter(rest)
    for word in words:
        if word == "--":
            operands.extend(words)
        elif not is_option(word):
            operands += [word, *words]
        elif word.startswith("--"):
            options.append((word[2:], ""))
        else:
            options += short_options(word, words, _WITH_VALUE.get(verb, ""))
    return Call(_kind(verb, len(rest)), verb, tuple(operands), tuple(options))


def _kind(verb: str, word_count: int) -> Kind:
    if verb in READ_VERBS or word_count <= _SETTINGS.get(verb, -1):
        return "read"
    return "power" if verb == "reboot" else "mutate"
