"""pyskl and mmaction2: the person who is present longest leads, and sets the frames."""

import numpy as np

from skelgcn.interop.actors.tracks import denoised
from skelgcn.transforms.bodies import Bodies


def choose(bodies: Bodies, people: int) -> Bodies:
    chosen = denoised(bodies, people, toolbox=True)
    if bodies.dimensions == 2:
        return chosen
    present = chosen.present[:, :people]
    absent_at_first = ~present[present.any(axis=1).argmax()]
    order = np.lexsort((absent_at_first, -present.sum(axis=0)))
    led = present[:, order[0]]
    return Bodies(
        chosen.points[led][:, order], chosen.dimensions, None, None if chosen.times is None else chosen.times[led]
    )
