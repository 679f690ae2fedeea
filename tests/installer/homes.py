import os

from vitals_installer import setup


def plan(shims=True, **choices):
    return setup.plan_install(setup.Choices(shims=shims, **choices))


def install(**choices):
    planned = plan(**choices)
    setup.install(planned, lambda: "snapshot")
    return planned


def uninstall(purge=False):
    planned = setup.plan_uninstall(purge=purge)
    setup.uninstall(planned)
    return planned


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def tree(folder):
    """Every name under `folder`, with its mode and its bytes or link."""
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
    }
