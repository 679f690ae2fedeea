"""What is wrong with the config, from every package that reads a part of it."""

from vitals_agents.index import prices
from vitals_agents.logs import catalog
from vitals_core import config
from vitals_gatekeeper.guard import budgets, policy


def problems() -> list[str]:
    return [
        *config.load().problems,
        *catalog.problems(),
        *prices.problems(),
        *policy.problems(),
        *budgets.problems(),
    ]
