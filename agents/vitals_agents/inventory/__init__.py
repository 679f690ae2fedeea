"""What the hosts are configured with, and what they schedule themselves."""

from vitals_agents.inventory.listing import items
from vitals_agents.inventory.survey import configured

__all__ = ["configured", "items"]
