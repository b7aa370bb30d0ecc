"""Other toolkits' ways to sample frames and to derive streams."""
