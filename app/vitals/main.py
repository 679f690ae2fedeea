"""The `vitals` command."""


def main() -> None:
    from vitals.cli import run

    run()
