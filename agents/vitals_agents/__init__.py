"""The coding agents on this machine."""
