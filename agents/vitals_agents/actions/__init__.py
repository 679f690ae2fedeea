"""Act on a session when asked: review it, summarise it, or send it a message."""
