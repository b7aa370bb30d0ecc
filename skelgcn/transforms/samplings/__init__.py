"""A module for each way to sample frames, with its `STAGES`."""
