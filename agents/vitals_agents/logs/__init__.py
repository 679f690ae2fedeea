"""Turn the hosts' session logs into the same few records."""
