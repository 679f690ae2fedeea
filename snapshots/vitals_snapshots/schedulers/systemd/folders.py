"""Where each source keeps its units."""

import os

from vitals_core.paths import xdg_config, xdg_data

USER, SYSTEM, GLOBAL = "systemd", "systemd:system", "systemd:global"

_SYSTEM_FOLDERS = (
    "/etc/systemd/system.control",
    "/run/systemd/system.control",
    "/run/systemd/transient",
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
)
_GLOBAL_FOLDERS = ("/etc/systemd/user", "/run/systemd/user")
_PACKAGE_PREFIXES = ("/usr/local/share", "/usr/share", "/usr/local/lib", "/usr/lib", "/lib")
_GENERATORS = ("generator.early", "generator", "generator.late")


def knows_runtime_folder() -> bool:
    return os.path.isabs(os.environ.get("XDG_RUNTIME_DIR", ""))


def runtime_folder() -> str:
    base = os.environ["XDG_RUNTIME_DIR"] if knows_runtime_folder() else f"/run/user/{os.getuid()}"
    return os.path.normpath(f"{base}/systemd")


def main_folder(source: str) -> str:
    """Where `enable` and `edit` write."""
    folders = {SYSTEM: "/etc/systemd/system", GLOBAL: "/etc/systemd/user"}
    return folders.get(source) or f"{xdg_config()}/systemd/user"


def own_folders(source: str) -> tuple[str, ...]:
    """The folders that a snapshot covers, in the order in which the manager searches them."""
    if source != USER:
        return _SYSTEM_FOLDERS if source == SYSTEM else _GLOBAL_FOLDERS
    main, runtime = main_folder(USER), runtime_folder()
    return (
        f"{main}.control",
        f"{runtime}/user.control",
        f"{runtime}/transient",
        main,
        f"{runtime}/user",
        f"{xdg_data()}/systemd/user",
    )


def vendor_folders(source: str) -> tuple[str, ...]:
    """The rest of the manager's search path, which packages and generators fill."""
    if source == SYSTEM:
        generated = (f"/run/systemd/{name}" for name in _GENERATORS)
        return (*generated, "/usr/lib/systemd/system", "/lib/systemd/system")
    data = [prefix for prefix in os.environ.get("XDG_DATA_DIRS", "").split(":") if os.path.isabs(prefix)]
    return (
        "/etc/xdg/systemd/user",
        *_GLOBAL_FOLDERS,
        *(f"{runtime_folder()}/{name}" for name in _GENERATORS),
        *(os.path.normpath(f"{prefix}/systemd/user") for prefix in (*data, *_PACKAGE_PREFIXES)),
    )


def systemctl(source: str, *args: str) -> tuple[str, ...]:
    return ("systemctl", "--user", *args) if source == USER else ("systemctl", *args)
