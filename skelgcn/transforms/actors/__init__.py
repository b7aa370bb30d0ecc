"""A module for each way to choose the actors, with `choose(bodies, people)`. Needs no torch."""
