"""What every other package needs: paths, config, files, processes and redaction."""
