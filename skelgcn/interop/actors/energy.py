"""2s-AGCN: of the first four slots, those whose coordinates spread most."""

import numpy as np

from skelgcn.transforms.bodies import Bodies, occupied


def choose(bodies: Bodies, people: int) -> Bodies:
    slots = list(bodies.points[:, :4].swapaxes(0, 1))
    filled = [slot[occupied(slot)] for slot in slots]
    energy = [own[..., :3].reshape(-1, 3).std(axis=0, dtype=float).sum() if len(own) else 0.0 for own in filled]
    chosen = bodies.empty_slots(len(bodies.points), people)
    for person, slot in enumerate(np.argsort(energy, kind="stable")[::-1][:people]):
        points = slots[slot] if slots[slot][0].any() else filled[slot]
        chosen[: len(points), person] = points
    return bodies._replace(points=chosen, tracks=None)
