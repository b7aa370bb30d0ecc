"""Other toolkits' ways to choose the actors."""
