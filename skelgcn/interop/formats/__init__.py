"""Readers of the files that other toolkits write."""
