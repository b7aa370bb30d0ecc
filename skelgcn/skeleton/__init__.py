"""Layouts by joint name, poses and their spaces, adjacency and conversion. Needs no torch."""
