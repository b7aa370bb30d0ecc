"""Recordings, their labels, the store and splits. Needs no torch."""
