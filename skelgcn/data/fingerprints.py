"""Knowing a recording again: under another name, in another format, rounded, or read with other flags."""

import hashlib
from functools import cache

import numpy as np

from skelgcn.skeleton.poses import Poses

FINGERPRINT = np.dtype([("key", "<u8"), ("frames", "<u2"), ("blur", "<u2"), ("sketch", "<i2", 8)])
"""`key` is exact. `sketch` is a few fixed projections: four of the motion, two of the posture and two of the place.
`blur` is how far they may have been moved by the rounding that the coordinates show."""

_STEPS = 1000  # Of a sketch, to one standard deviation.
# Takes that merely resemble each other are not copies, so only rounded coordinates are allowed to differ by much.
_LEAST_TOLERANCE = np.array([15] * 4 + [3] * 4)
_MOST_TOLERANCE = np.array([500] * 4 + [30] * 4)
_POSTURE = 4
_PERIOD = 1021


def fingerprint(poses: Poses, source: bytes = b"") -> bytes:
    digest = hashlib.blake2b(source or np.ascontiguousarray(poses.coordinates).data, digest_size=8).digest()
    frames, blur, sketch = _sketch(poses.world or poses)
    return np.array((int.from_bytes(digest), frames % 2**16, min(blur, 2**15), sketch), FINGERPRINT).tobytes()


@cache
def _weights() -> np.ndarray:
    return np.random.RandomState(0).normal(size=(2, 2 * _PERIOD + 8, 6)).astype(np.float32)  # NumPy keeps this stream.


def _sketch(poses: Poses) -> tuple[int, int, np.ndarray]:
    """Unchanged by each axis's scale, by the order of the people, and by empty frames."""
    counts, totals = (poses.confidence > 0).sum(axis=1, dtype=np.float32), poses.coordinates.sum(axis=1)[..., :2]
    filled = np.flatnonzero(counts.any(axis=1))
    if not len(filled):
        return 0, 0, np.zeros(8)
    kept = filled[:: -(-len(filled) // _PERIOD)]
    seen = counts[kept] > 0
    total = seen.sum()
    axes = totals[kept].transpose(2, 0, 1).astype(float, order="C") / np.maximum(counts[kept], 1)
    centre = axes.sum(axis=(1, 2), keepdims=True) / total
    axes = (axes - centre) * seen
    spread = np.maximum(np.sqrt(np.square(axes).sum(axis=(1, 2), keepdims=True) / total), 1e-9)
    posture = axes.sum(axis=1, keepdims=True) / np.maximum(seen.sum(axis=0), 1) / spread
    motion = (axes / spread - posture) * seen
    liveliness = np.maximum(np.sqrt(np.square(motion).sum(axis=(1, 2), keepdims=True) / total), 0.02)
    motion /= liveliness
    blur = _STEPS * _rounding(poses.coordinates[kept[:: -(-len(kept) // 4)], ..., :2]) / (spread * liveliness).min()
    by_frame, by_joint = _weights()[0, : len(kept), :4], _weights()[1, : posture.size].reshape(2, -1, 6)
    moving = ((motion @ by_joint[..., :4]) * by_frame).sum(axis=(0, 1)) / np.sqrt(motion.size)
    standing = (posture @ by_joint[..., 4:]).sum(axis=(0, 1)) / np.sqrt(posture.size)
    sketch = np.concatenate([moving, standing, 5 * np.arcsinh(centre / spread).ravel()])
    return len(filled), round(blur), (_STEPS * sketch).round().clip(-32_000, 32_000)


def _rounding(values: np.ndarray) -> float:
    """The step to which the values were rounded, as decimals or as float16, or 0."""
    scales = 10.0 ** np.arange(6)
    scaled = scales[:, None] * values.ravel()
    on_grid = (np.abs(scaled - scaled.round()) <= 2e-7 * np.abs(scaled)).all(axis=1)
    is_half = not (np.ascontiguousarray(values, np.float32).view(np.uint32) % 2**13).any()  # Its last bits are zero.
    return float(max((on_grid / scales).max(), is_half * np.abs(values).max() / 2**11))


def first_match(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """For each of these fingerprints, the first of those that is of the same recording, or -1."""
    found = np.full(len(these), len(those))
    if len(those):
        keys, first = np.unique(those["key"], return_index=True)
        place = np.searchsorted(keys, these["key"]).clip(max=len(keys) - 1)
        found = np.where(keys[place] == these["key"], first[place], found)

        def rank(prints: np.ndarray) -> np.ndarray:
            return np.asarray(prints["frames"].astype(int) * 2**17 + prints["sketch"][:, _POSTURE])

        reach = _MOST_TOLERANCE[_POSTURE]
        distinct = first[np.argsort(rank(those[first]))]
        low, high = (np.searchsorted(rank(those[distinct]), rank(these) + end) for end in (-reach, reach + 1))
        waiting = np.flatnonzero(low < high)
        while len(waiting):
            near = distinct[low[waiting]]
            apart = np.abs(these["sketch"][waiting].astype(int) - those["sketch"][near])
            blur = np.maximum(these["blur"][waiting], those["blur"][near])[:, None]
            close = (apart <= np.minimum(_LEAST_TOLERANCE + blur, _MOST_TOLERANCE)).all(axis=1)
            found[waiting[close]] = np.minimum(found[waiting[close]], near[close])
            low[waiting] += 1
            waiting = waiting[low[waiting] < high[waiting]]
    return np.where(found < len(those), found, -1)
