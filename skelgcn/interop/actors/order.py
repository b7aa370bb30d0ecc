"""ST-GCN on NTU: the first bodies of each frame."""

from skelgcn.transforms.bodies import Bodies


def choose(bodies: Bodies, people: int) -> Bodies:
    return bodies
