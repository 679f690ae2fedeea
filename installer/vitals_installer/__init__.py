"""Put vitals into other people's files, and take it out again."""
