"""Kinetics-Skeleton: the most confident of the first five people, frame by frame."""

import numpy as np

from skelgcn.transforms.bodies import Bodies


def choose(bodies: Bodies, people: int) -> Bodies:
    points = bodies.points[:, :5]
    order = np.argsort(-points[..., 2].sum(axis=-1), axis=1, kind="stable")[:, :people]
    return bodies._replace(points=points[np.arange(len(points))[:, None], order], tracks=None)
