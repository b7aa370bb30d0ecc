"""A module for each network, which it names `NETWORK`."""
