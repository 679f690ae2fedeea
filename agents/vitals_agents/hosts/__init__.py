"""Plain facts about each agent host."""
