"""One small loop that journals what went round the shims and runs the periodic steps."""
