"""The front doors: the command line, and the entry point that the shims call."""
