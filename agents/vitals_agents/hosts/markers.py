"""The hosts' markers in the order to test them: an imitator before the host that it imitates."""

from vitals_agents.hosts import HOSTS

MARKERS = tuple(host.markers for host in reversed(HOSTS))
