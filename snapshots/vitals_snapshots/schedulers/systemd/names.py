"""How systemd spells the names of units."""

TYPES = frozenset(
    ("automount", "device", "mount", "path", "scope", "service", "slice", "socket", "swap", "target", "timer")
)
LINK_FOLDERS = (".wants", ".requires", ".upholds")

# A restore that stopped or started one of these could take down the session that it runs in.
_SESSION_PREFIXES = (
    *("app-", "at-spi-", "dbus-", "dbus:", "evolution-", "gcr-", "gnome-", "graphical-session", "gvfs-"),
    *("org.freedesktop.", "org.gnome.", "org.kde.", "pipewire-", "plasma-", "systemd-", "wayland-"),
    *("xdg-desktop-", "xdg-document-", "xdg-permission-", "xfce4-"),
)
_SESSION_NAMES = frozenset(
    (
        *("basic", "dbus", "dconf", "default", "display-manager", "gdm", "gdm3", "getty", "graphical"),
        *("greetd", "hyprland", "lightdm", "multi-user", "niri", "pipewire", "pulseaudio", "sddm", "sway"),
        *("sway-session", "sysinit", "user", "user-runtime-dir", "wireplumber"),
    )
)


def type_of(unit: str) -> str:
    return unit.rpartition(".")[2]


def stem_of(unit: str) -> str:
    return unit.rpartition(".")[0]


def is_unit(name: str) -> bool:
    return type_of(name) in TYPES and bool(stem_of(name)) and not name.startswith(".")


def is_template(unit: str) -> bool:
    return stem_of(unit).endswith("@")


def template_of(unit: str) -> str:
    """`a@.timer` for `a@x.timer`; any other name is returned as it is."""
    prefix, at, _ = unit.partition("@")
    return f"{prefix}@.{type_of(unit)}" if at else unit


def drop_in_owners(unit: str) -> list[str]:
    """The names whose `.d` folders apply to the unit, the most specific first."""
    kind, prefix = type_of(unit), stem_of(unit).partition("@")[0]
    dashed = [f"{prefix[: end + 1]}.{kind}" for end in range(len(prefix) - 1, 0, -1) if prefix[end] == "-"]
    return list(dict.fromkeys([unit, template_of(unit), *dashed, kind]))


def looks_like_session(unit: str) -> bool:
    prefix = stem_of(unit).partition("@")[0]
    return type_of(unit) != "timer" and (prefix in _SESSION_NAMES or prefix.startswith(_SESSION_PREFIXES))


def is_core_of_session(unit: str) -> bool:
    return type_of(unit) != "timer" and stem_of(unit).partition("@")[0] in _SESSION_NAMES


def full_name(word: str, default_type: str = "service") -> str:
    """The unit that systemctl takes a word on its command line to mean."""
    if word.startswith("/"):
        kind = "device" if word.startswith(("/dev/", "/sys/")) else "mount"
        parts = [_escaped(part, "") for part in word.split("/") if part]
        return f"{'-'.join(parts) or '-'}.{kind}"
    if any(char in word for char in "*?["):
        return word
    name = _escaped(word.replace("/", "-"), "-@\\")
    return name if type_of(name) in TYPES and "." in name else f"{name}.{default_type}"


def _escaped(text: str, also_plain: str) -> str:
    return "".join(
        char
        if (char.isascii() and char.isalnum()) or char in ":_." + also_plain
        else "".join(f"\\x{byte:02x}" for byte in char.encode("utf-8", "surrogateescape"))
        for char in text
    )
