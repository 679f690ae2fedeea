"""How each shimmed command reads its arguments."""
