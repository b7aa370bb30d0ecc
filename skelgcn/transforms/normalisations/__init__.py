"""A module for each normalisation, with its `STAGES`."""
