"""Changes that vitals makes for a caller: undo, restore and retire."""

import functools
from collections.abc import Sequence

from vitals_core.errors import VitalsError
from vitals_gatekeeper.gate import checks, messages, races
from vitals_gatekeeper.gate.callers import Caller
from vitals_snapshots.journaled import Change
from vitals_snapshots.restore import Proposal, carry_out


def carry_out_as(
    caller: Caller, proposal: Proposal, argv: Sequence[str], kind: str, undoes: int | None = None
) -> Change:
    """As with a gated write, the caller's stamp moves with the table and a racing write is caught."""
    on_commit = functools.partial(checks.note_own_write, caller)
    try:
        return carry_out(proposal, caller.actor, argv, kind=kind, undoes=undoes, on_commit=on_commit)
    except OSError as error:
        raise VitalsError(f"nothing changed: no snapshot can be taken: {messages.trouble(error)}") from error
    finally:
        races.linger()
