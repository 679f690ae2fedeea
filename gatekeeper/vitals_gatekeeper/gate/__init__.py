"""The gate behind the shims: a change needs a fresh look, and is journaled."""
