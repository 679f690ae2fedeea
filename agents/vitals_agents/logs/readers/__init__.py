"""One module per host, each offering the functions of `Reader`."""
