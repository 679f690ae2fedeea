"""The values that every front door shows: plain JSON data, and the lines that spell it."""
