"""Knowing a recording again: under another name, in another format, rounded, or read with other flags."""

import hashlib
from functools import cache

import numpy as np

from skelgcn.skeleton.poses import Poses

FINGERPRINT = np.dtype([("key", "<u8"), ("frames", "<i4"), ("sketch", "<i2", 8)])
"""`key` is exact. `sketch` is a few fixed projections of the coordinates, which rounding hardly moves."""

_STEPS = 1000  # Of a sketch, to one standard deviation.
_TOLERANCE = 15
_PERIOD = 1021
_PLACE = 6  # The sketch ends with where the body is, on a finer scale.


def fingerprint(poses: Poses, source: bytes = b"") -> bytes:
    digest = hashlib.blake2b(source or np.ascontiguousarray(poses.coordinates).data, digest_size=8).digest()
    frames, sketch = _sketch(poses.world or poses)
    return np.array((int.from_bytes(digest), frames, sketch), FINGERPRINT).tobytes()


@cache
def _weights() -> np.ndarray:
    return np.random.RandomState(0).normal(size=(2, 2 * _PERIOD + 8, 6)).astype(np.float32)  # NumPy keeps this stream.


def _sketch(poses: Poses) -> tuple[int, np.ndarray]:
    """Unchanged by each axis's scale, by the order of the people, and by empty frames."""
    counts, totals = (poses.confidence > 0).sum(axis=1, dtype=np.float32), poses.coordinates[..., :2].sum(axis=1)
    filled = np.flatnonzero(counts.any(axis=1))
    if not len(filled):
        return 0, np.zeros(8)
    kept = filled[:: -(-len(filled) // _PERIOD)]
    seen = counts[kept] > 0
    axes = np.moveaxis(totals[kept], 2, 0).astype(float, order="C") / np.maximum(counts[kept], 1)
    centre = axes.sum(axis=(1, 2), keepdims=True) / seen.sum()
    axes = (axes - centre) * seen
    spread = np.maximum(np.sqrt(np.square(axes).sum(axis=(1, 2), keepdims=True) / seen.sum()), 1e-9)
    posture = axes.sum(axis=1, keepdims=True) / np.maximum(seen.sum(axis=0), 1) / spread
    motion = (axes / spread - posture) * seen
    motion /= np.maximum(np.sqrt(np.square(motion).sum(axis=(1, 2), keepdims=True) / seen.sum()), 0.02)
    by_frame, by_joint = _weights()[0, : len(kept), :4], _weights()[1, : posture.size].reshape(2, -1, 6)
    moving = ((motion @ by_joint[..., :4]) * by_frame).sum(axis=(0, 1)) / np.sqrt(motion.size)
    standing = (posture @ by_joint[..., 4:]).sum(axis=(0, 1)) / np.sqrt(posture.size)
    sketch = np.concatenate([moving, standing, 5 * np.arcsinh(centre / spread).ravel()])
    return len(filled), (_STEPS * sketch).round().clip(-32_000, 32_000)


def first_match(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """For each of these fingerprints, the first of those that is of the same recording, or -1."""
    found = np.full(len(these), len(those))
    if len(those):
        keys, first = np.unique(those["key"], return_index=True)
        place = np.searchsorted(keys, these["key"]).clip(max=len(keys) - 1)
        found = np.where(keys[place] == these["key"], first[place], found)

        def rank(prints: np.ndarray) -> np.ndarray:
            return np.asarray(prints["frames"].astype(int) * 2**17 + prints["sketch"][:, 0])

        distinct = first[np.argsort(rank(those[first]))]
        low, high = (np.searchsorted(rank(those[distinct]), rank(these) + end) for end in (-_TOLERANCE, _TOLERANCE + 1))
        waiting = np.flatnonzero(low < high)
        while len(waiting):
            near = distinct[low[waiting]]
            apart = np.abs(these["sketch"][waiting].astype(int) - those["sketch"][near])
            rounding = apart[:, :_PLACE].max(axis=1)
            # Rounding moves a body's place far less than its motion. One that has moved further is another take.
            close = (rounding <= _TOLERANCE) & (apart[:, _PLACE:].max(axis=1) <= rounding + 1)
            found[waiting[close]] = np.minimum(found[waiting[close]], near[close])
            low[waiting] += 1
            waiting = waiting[low[waiting] < high[waiting]]
    return np.where(found < len(those), found, -1)
