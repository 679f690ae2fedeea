"""The child that renews the status line's budget."""

from vitals.statusline import budget
from vitals_gatekeeper.guard import background

background.step_aside()
budget.renew(budget.CHILD_SECONDS)
