"""The views of a session. Each module has a `report` of plain JSON values and the `lines` that spell it."""
