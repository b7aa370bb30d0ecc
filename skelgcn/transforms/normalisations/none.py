"""The coordinates as they are."""

STAGES = ()
