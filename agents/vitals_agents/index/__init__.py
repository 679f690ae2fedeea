"""The SQLite index of what the agents did and what it cost."""
