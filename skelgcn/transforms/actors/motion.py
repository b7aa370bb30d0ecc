"""The bodies that move most. A slot takes any later track that fits its gaps, so people can return."""

import numpy as np

from skelgcn.transforms.bodies import Bodies, Track, without_empty_frames


def choose(bodies: Bodies, people: int) -> Bodies:
    if bodies.points.shape[1] == 1:
        return without_empty_frames(bodies)

    def movement(track: Track) -> float:
        seen = track.points[..., 3:].repeat(4, axis=-1)  # Whole rows are much faster than slices of them.
        mean = track.points.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
        return float(np.abs(track.points - seen * mean).sum(axis=0)[:, : bodies.dimensions].sum())

    chosen = bodies.empty_slots(len(bodies.points), people)
    taken = np.zeros(chosen.shape[:2], bool)
    for track in sorted(bodies.by_track(), key=movement, reverse=True):
        for slot in np.flatnonzero(~taken[track.frames].any(axis=0))[:1]:
            chosen[track.frames, slot] = track.points
            taken[track.frames, slot] = True
    return without_empty_frames(bodies._replace(points=chosen, tracks=None))
