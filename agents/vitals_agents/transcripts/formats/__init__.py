"""The text in each host's rows. A module is named as the host's reader is, and spells keys as that does."""
