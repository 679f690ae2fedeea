"""Where a shim lands. Installed shims name `main`, so it must stay."""

import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from vitals_shims.classify import classify
from vitals_shims.passthrough import exec_real, exit_as, from_shim


def main() -> NoReturn:
    real = from_shim(sys.argv[1:])
    call = classify(real.command, real.args)
    if call.kind != "mutate":
        exec_real(real)
    try:
        from vitals_gatekeeper.gate.entry import gate
    except (ImportError, SyntaxError) as error:
        print(f"vitals: warning: {error}; this change is not checked or recorded", file=sys.stderr)
        exec_real(real)
    try:
        gate(real, call, _summary)
    except KeyboardInterrupt:
        exit_as(-signal.SIGINT)


def _summary() -> Sequence[str]:
    from vitals.reports import summary

    return summary.lines(summary.report(None))
