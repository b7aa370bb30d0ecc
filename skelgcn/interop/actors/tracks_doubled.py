"""CTR-GCN on NTU120: an empty second slot is filled with the first person."""

from skelgcn.interop.actors import tracks
from skelgcn.transforms.bodies import Bodies


def choose(bodies: Bodies, people: int) -> Bodies:
    chosen = tracks.choose(bodies, people)
    return (
        chosen if chosen.present[:, 1:].any() else chosen._replace(points=chosen.points[:, :1].repeat(people, axis=1))
    )
