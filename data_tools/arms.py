"""Synthetic motions of the arms. The recorded ones are large and short, and come in only a few styles.

Each gives (frames, 3 bones, 3) directions for one arm or both, along the body's right, up and back.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from skelgcn.inference.answers import IDLE, UNKNOWN

Arms = dict[str, np.ndarray]
Gesture = Callable[[np.ndarray, Generator], Arms]


def _cycles(times: np.ndarray, random: Generator, slowest: float, fastest: float) -> np.ndarray:
    rate = slowest * (fastest / slowest) ** random.random()
    return np.asarray(random.random() + rate * (times + 0.04 * np.sin(3 * times + random.uniform(0, 7))))


def _to_and_fro(cycles: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 - 0.5 * np.cos(2 * np.pi * cycles))


def _direction(outward: np.ndarray | float, up: np.ndarray | float, forward: np.ndarray | float) -> np.ndarray:
    vector = np.stack(np.broadcast_arrays(outward, up, -forward), axis=-1)
    return np.asarray(vector / np.linalg.norm(vector, axis=-1, keepdims=True))


def _arms(random: Generator, first: list[np.ndarray], second: list[np.ndarray] | None = None) -> Arms:
    sides = random.permutation(["left", "right"])
    return {
        str(side): np.stack(bones, axis=1) * [1 if side == "right" else -1, 1, 1]
        for side, bones in zip(sides, (first, second), strict=True)
        if bones
    }


def wave(times: np.ndarray, random: Generator) -> Arms:
    """Angles are from hanging down, outwards. A wave is of the hand alone, from the elbow, or with the whole arm."""
    if (style := random.random()) < 0.8:
        swing = 2 * _to_and_fro(_cycles(times, random, 1.2, 3.2)) - 1
        upper = random.uniform(0.1, 0.9 if style < 0.5 else 2.2) + random.uniform(0, 0.12) * swing
        lower = (
            random.uniform(2.5, 3.3) + (random.uniform(0.05, 0.25) if style < 0.4 else random.uniform(0.2, 0.8)) * swing
        )
    else:
        swing = _to_and_fro(_cycles(times, random, 0.5, 1.4))
        low = random.uniform(0.8, 2.0)
        upper = low + (random.uniform(2.5, 2.9) - low) * swing
        lower = upper + random.uniform(0, 0.4) + random.uniform(0.2, 1.1) * swing
    hand = lower + random.uniform(0.1, 0.6) * swing
    bones = [_direction(np.sin(a), -np.cos(a), random.uniform(0, 0.8)) for a in (upper, lower, hand)]
    return _arms(random, bones, bones if random.random() < (0.5 if style > 0.8 else 0.15) else None)


def greeting(times: np.ndarray, random: Generator) -> Arms:
    """A wave in passing: an open hand comes up to the shoulder, the face or above, and hardly swings."""
    swing = 2 * _to_and_fro(_cycles(times, random, 1.0, 3.5)) - 1
    sideways, nodding = random.uniform(0.15, 0.6) ** 2 * swing, random.uniform(0, 0.5) ** 2 * swing
    height = -(random.random() ** 0.5) if random.random() < 0.75 else random.uniform(0, 1.2)
    upper = _direction(random.uniform(0, 1.1) + 0.2 * sideways, height, random.uniform(0.1, 1.2))
    outward, forward = random.uniform(-0.25, 0.6), random.uniform(0, 0.9)
    lower = _direction(outward + sideways, 1, forward + nodding)
    hand = _direction(outward + random.uniform(1, 4) * sideways, 1, random.uniform(0, 0.4) + 3 * nodding)
    return _arms(random, [upper, lower, hand])


def clap(times: np.ndarray, random: Generator) -> Arms:
    """Angles are from straight ahead, outwards. The wider the clap, the slower."""
    width = random.random() ** 2
    cycles = _cycles(times, random, 2.0 - 1.4 * width, 3.6 - 2.2 * width)
    opening = _to_and_fro(cycles) ** random.uniform(0.7, 1.6)
    sinking = width * _to_and_fro(cycles + random.uniform(-0.3, 0.3))
    upper = random.uniform(-0.1, 0.5) + 1.2 * width * opening
    lower = random.uniform(-0.95, -0.3) + (random.uniform(0.2, 0.6) + 1.7 * width) * opening
    drop, rise = random.uniform(0.4, 3.5), random.uniform(-0.4, 1.6) - random.uniform(-0.3, 1.2) * sinking
    forearm = _direction(np.sin(lower), rise, np.cos(lower))
    bones = [_direction(np.sin(upper), -drop * (1 - 0.6 * width * opening), np.cos(upper)), forearm, forearm]
    return _arms(random, bones, bones)


def punch(times: np.ndarray, random: Generator) -> Arms:
    """From a guard, with each arm in turn or with one. Seen from the side, the far arm often copies the near."""
    cycles, sharpness, reach = _cycles(times, random, 0.6, 1.9), random.uniform(1, 3), random.uniform(0.55, 1)
    elbow = _direction(random.uniform(0, 1.2), -1, random.uniform(-0.3, 1.5))
    fist = _direction(random.uniform(-0.7, 0), random.uniform(0.1, 1.5), 0.7)
    target = _direction(random.uniform(-0.35, 0.3), random.uniform(-0.2, 0.3), 1)

    # Seen from the side, the arms' sideways position is depth, which swings in time with the punches.
    flare = _to_and_fro(random.choice([1, 2]) * cycles + random.random()) * random.uniform(0, 1.3)
    outward = np.outer(flare * (random.random() < 0.4), [1, 0, 0])

    def arm(extension: np.ndarray) -> list[np.ndarray]:
        share = reach * extension[:, None] ** sharpness
        return [guard + share * (target - guard) + outward for guard in (elbow, fist, fist)]

    first, second = _to_and_fro(cycles), _to_and_fro(cycles + 0.5) * (random.random() < 0.7)
    copied = random.uniform(0, 0.8) * (random.random() < 0.4)
    return _arms(random, arm(np.maximum(first, copied * second)), arm(np.maximum(second, copied * first)))


def curl(times: np.ndarray, random: Generator) -> Arms:
    """With both arms, with each in turn, or with one."""
    cycles, low, high = _cycles(times, random, 0.25, 0.7), random.uniform(0.1, 0.7), random.uniform(2.1, 2.8)
    outward, lift, elbow = random.uniform(-0.2, 0.5), random.uniform(0, 0.5), random.uniform(0.05, 0.3)

    def arm(bent: np.ndarray) -> list[np.ndarray]:
        angle = low + (high - low) * bent
        forearm = _direction(outward * np.sin(angle), -np.cos(angle), np.sin(angle))
        return [_direction(elbow, -1, lift * bent), forearm, forearm]

    other = random.choice([0, 0, 0.5, np.nan])
    return _arms(random, arm(_to_and_fro(cycles)), None if np.isnan(other) else arm(_to_and_fro(cycles + other)))


def raised(times: np.ndarray, random: Generator) -> Arms:
    angles = random.uniform(2.1, 2.9), random.uniform(2.8, 3.3)
    upper, lower = (_direction(np.sin(a), -np.cos(a) + 0 * times, random.uniform(0, 0.5)) for a in angles)
    return _arms(random, [upper, lower, lower])


def resting(times: np.ndarray, random: Generator) -> Arms:
    """Hanging, on a desk, folded or on the hips, and never quite still."""

    def arm(style: float) -> list[np.ndarray]:
        drift = random.uniform(0, 0.15) * _to_and_fro(_cycles(times, random, 0.1, 0.5))
        if style < 0.3:
            upper, lower = _direction(0.15, -1, drift), _direction(random.uniform(-0.4, 0.2), -1, 0.2 + drift)
        elif style < 0.85:
            upper = _direction(random.uniform(0, 0.4), -1, random.uniform(0, 0.6) + drift)
            lower = _direction(-random.uniform(0, 2.5), random.uniform(-0.7, 0.4) + drift, 1)
        else:
            upper, lower = _direction(0.8, -1, drift - 0.3), _direction(-0.8, -0.8, 0.4 + drift)
        return [upper, lower, lower]

    style = random.random()
    return _arms(random, arm(style), arm(style if random.random() < 0.75 else random.random()))


def reaching(times: np.ndarray, random: Generator) -> Arms:
    """Slow exercises that are no class: straight arms raised in some direction, or pressed overhead."""
    share, bearing = _to_and_fro(_cycles(times, random, 0.2, 0.6)), random.uniform(0, 1.6)
    both = random.random() < 0.75
    if random.random() < 0.35:
        upper, lower = random.uniform(0.6, 1.5) * (1 - share) + 2.8 * share, 3.1 + 0 * share
    else:
        upper = lower = 0.15 + random.uniform(1.1, 3.0 if both and bearing > 0.7 else 1.7) * share
    bones = [
        _direction(np.sin(a) * np.cos(bearing), -np.cos(a), np.sin(a) * np.sin(bearing)) for a in (upper, lower, lower)
    ]
    return _arms(random, bones, bones if both else None)


def handling(times: np.ndarray, random: Generator) -> Arms:
    """Pointing, aiming, holding something out, or a hand in the hair."""

    def arm(style: float) -> list[np.ndarray]:
        drift = random.uniform(0, 0.4) * (_to_and_fro(_cycles(times, random, 0.2, 1.0)) - 0.5)
        if style < 0.45:
            upper = _direction(bearing, random.uniform(-0.6, 0.2) + drift, 1)
            lower = _direction(bearing - random.uniform(0, 0.6), random.uniform(-0.2, 0.3) + drift, 1)
        elif style < 0.7:
            upper = _direction(random.uniform(0, 0.8), -1, random.uniform(0, 1) + drift)
            lower = _direction(random.uniform(-1.2, 0.3), random.uniform(-0.2, 0.6) + drift, 1)
        else:
            stroke = random.uniform(0, 1.2) * _to_and_fro(_cycles(times, random, 0.5, 2.0))
            upper = _direction(random.uniform(0.3, 1.2), random.uniform(-0.3, 0.7) - stroke, random.uniform(0.2, 1))
            lower = _direction(-random.uniform(0.7, 1.6), 1 - 0.5 * stroke, random.uniform(-0.8, 0))
        return [upper, lower, lower]

    style, bearing, other = random.random(), random.uniform(-0.4, 0.6), random.random()
    return _arms(random, arm(style), arm(style if other < 0.35 else random.random()) if other < 0.6 else None)


# The class, the arms, and the first and last time at which a window shows it.
GESTURES: list[tuple[str, Gesture, float, float]] = [
    *(("wave", wave, 0.6, 3.0), ("wave", greeting, 0.4, 1.0), ("wave", greeting, 1.0, 1.6)),
    *(("clap", clap, 0.7, 3.0), ("punch", punch, 0.7, 3.4)),
    *(("biceps curl", curl, 1.5, 3.4), ("raise hand", raised, 1.3, 3.4), (IDLE, resting, 0.4, 3.4)),
    *((UNKNOWN, reaching, 0.8, 3.4), (UNKNOWN, handling, 0.5, 2.5)),
]
