"""systemctl's getopt_long grammar. The sh shim is rendered from these tables too."""

from collections.abc import Iterator, Sequence

from vitals_shims.grammar.call import Call, Kind, is_option, short_options


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


LONG_WITH_VALUE = _words("""
    boot-loader-entry boot-loader-menu capsule check-inhibitors drop-in host image image-policy job-mode
    kernel-cmdline kill-subgroup kill-value kill-whom legend lines machine message output preset-mode property
    reboot-argument root signal state timestamp type what when
""")
LONG_FLAGS = _words("""
    after all before dry-run fail failed firmware-setup force full global help ignore-dependencies
    ignore-inhibitors irreversible kernel-cmdline-reuse marked mkdir no-ask-password no-block no-legend
    no-pager no-reload no-wall no-warn now plain quiet read-only recursive reverse runtime show-transaction
    show-types stdin system user value verbose version wait with-dependencies
""")
# Added after systemd 252, where the abbreviations that they make ambiguous still work.
_RECENT = _words("""
    capsule drop-in image-policy kernel-cmdline kernel-cmdline-reuse kill-subgroup kill-value no-warn stdin
    verbose when
""")

SHORT_WITH_VALUE = {
    "C": "capsule",
    "H": "host",
    "M": "machine",
    "P": "property",
    "n": "lines",
    "o": "output",
    "p": "property",
    "s": "signal",
    "t": "type",
}
SHORT_FLAGS = {
    "T": "show-transaction",
    "a": "all",
    "f": "force",
    "h": "help",
    "i": "ignore-inhibitors",
    "l": "full",
    "q": "quiet",
    "r": "recursive",
    "v": "verbose",
}

READ_VERBS = _words("""
    cat check get-default help is-active is-enabled is-failed is-system-running list-automounts
    list-dependencies list-jobs list-machines list-paths list-sockets list-timers list-unit-files
    list-units show show-environment status whoami
""")
# These print a setting, and set it when given one more operand.
MANAGER_SETTINGS = _words("log-level log-target service-watchdogs")
SERVICE_SETTINGS = _words("service-log-level service-log-target")
POWER_VERBS = _words("""
    default emergency exit halt hibernate hybrid-sleep kexec poweroff reboot rescue sleep soft-reboot
    suspend suspend-then-hibernate
""")
CHANGE_VERBS = _words("""
    add-requires add-wants bind cancel clean clear-jobs condreload condrestart condstop daemon-reexec
    daemon-reload disable edit enable enqueue-marked force-reload freeze import-environment isolate kill link
    mask mount-image preset preset-all reenable reload reload-or-restart reload-or-try-restart reset-failed
    restart revert set-default set-environment set-property start stop switch-root thaw
    try-reload-or-restart try-restart unmask unset-environment
""")

_LONG = LONG_WITH_VALUE | LONG_FLAGS
_SHORT = SHORT_WITH_VALUE | SHORT_FLAGS


def parse(args: Sequence[str]) -> Call:
    options: list[tuple[str, str]] = []
    plain: list[str] = []
    verb_in_doubt = False
    words = iter(args)
    for word in words:
        if word == "--":
            plain.extend(words)
        elif is_option(word):
            options += _options(word, words)
            verb_in_doubt |= not plain and "=" not in word and options[-1][0] not in _LONG
        else:
            plain.append(word)
    verb, operands = plain[0] if plain else "", tuple(plain[1:])
    if any(name in ("help", "version") for name, _ in options):
        return Call("read", verb, operands, tuple(options))
    # An option newer than these tables may take a value, which then looks like the verb.
    if verb_in_doubt and verb not in CHANGE_VERBS and operands and operands[0] in CHANGE_VERBS:
        verb, operands = operands[0], operands[1:]
    return Call(_kind(verb, operands) if plain else "read", verb, operands, tuple(options))


def _options(word: str, rest: Iterator[str]) -> list[tuple[str, str]]:
    if not word.startswith("--"):
        bundle = short_options(word, rest, "".join(SHORT_WITH_VALUE))
        return [(_SHORT.get(letter, letter), value) for letter, value in bundle]
    typed, equals, value = word[2:].partition("=")
    name, takes_value = long_option(typed)
    return [(name, next(rest, "") if takes_value and not equals else value)]


def long_option(typed: str) -> tuple[str, bool]:
    """The full name of a possibly abbreviated option, and whether it takes a value."""
    matches = {typed} if typed in _LONG else {name for name in _LONG if name.startswith(typed)}
    matches = matches - _RECENT or matches
    return min(matches) if len(matches) == 1 else typed, bool(matches) and matches <= LONG_WITH_VALUE


def _kind(verb: str, operands: tuple[str, ...]) -> Kind:
    if verb in READ_VERBS:
        return "read"
    if (verb in MANAGER_SETTINGS and not operands) or (verb in SERVICE_SETTINGS and len(operands) < 2):
        return "read"
    if verb in POWER_VERBS:
        return "power"
    if verb in ("start", "isolate") and operands and all(_is_power_target(verb, unit) for unit in operands):
        return "power"
    return "mutate"


def _is_power_target(verb: str, unit: str) -> bool:
    # A bare name is a target to isolate, but a service to start.
    return unit.removesuffix(".target") in POWER_VERBS and (verb == "isolate" or unit.endswith(".target"))
