"""Capture the schedulers, journal each change, and go back."""
