"""Other toolkits' normalisations."""
