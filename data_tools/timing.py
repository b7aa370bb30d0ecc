"""When, in a performance, a window that ends there shows the action, and when it shows rest."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from sources import FPS, LAYOUT, Performance, joints

from skelgcn.inference.answers import IDLE, UNKNOWN

Stretch = tuple[str, float, float]

_LINGER = 0.25
_LUNGE_DEPTH = 0.17  # Metres.


def _extent(performance: Performance) -> tuple[float, float]:
    """When the motion starts and stops, in seconds, from the joints that make it."""
    label, points = performance.label, uniform_filter1d(np.nan_to_num(performance.points), 3, axis=0)
    hips, shoulders = (points[:, LAYOUT.index(name)] for name in ("mid_hip", "mid_shoulder"))
    posture = points - hips[:, None]
    if points.shape[2] == 2 or label == IDLE:
        return 0.0, (len(points) - 1) / FPS
    if label in ("sit down", "stand up"):
        progress = (hips[:, 1] - hips[0, 1]) / (hips[-1, 1] - hips[0, 1])
        return np.argmax(progress > 0.15) / FPS, np.argmax(progress > 0.9) / FPS + 0.2
    if label in ("squat", "lunge", "bend", "jump"):
        activity = np.abs(shoulders[:, 1] - np.median(shoulders[[0, 1, -2, -1], 1]))
    elif label == "throw":
        release = np.linalg.norm(np.gradient(posture[:, joints("wrist")], axis=0), axis=-1).max(axis=1).argmax() / FPS
        return max(release - 0.6, 0), min(release + 0.4, len(points) / FPS)
    elif performance.trimmed and label != "kick":
        return 0.0, (len(points) - 1) / FPS
    elif label in ("walk", "run"):
        speed = np.linalg.norm(np.gradient(posture[:, joints("knee")], axis=0), axis=-1).mean(axis=1)
        activity = uniform_filter1d(speed, FPS // 2)
    elif label == "kick":
        activity = points[:, joints("ankle"), 1].max(axis=1) - points[:, joints("ankle"), 1].min(axis=1)
    else:
        moving = joints("wrist", "ankle", "head")
        away = [np.linalg.norm(posture[:, moving] - posture[rest, moving], axis=-1).max(axis=1) for rest in (0, -1)]
        activity = np.minimum(*away)
    active = np.flatnonzero(activity >= (0.6 if label == "kick" else 0.4) * activity.max())
    return active[0] / FPS, active[-1] / FPS


def stretches(performance: Performance) -> list[Stretch]:
    """Times between them are left unlabelled."""
    label, (start, stop), end = performance.label, _extent(performance), (len(performance.points) - 1) / FPS
    length = stop - start
    if label == UNKNOWN:
        found = [(label, start + min(0.4, length), stop + 2 * _LINGER)]
    elif label == "raise hand":  # Until the hand stays up it could be a wave, and then it comes down.
        found = [(label, start + min(1.0, 0.6 * length), stop - 0.1 * length)]
    elif label == "sit down":  # Until someone stays down, they could be squatting.
        found = [(UNKNOWN, start + 0.2, start + 0.5 * length), (label, stop, stop + 0.7)]
    elif label == "lunge":  # Until the knee goes down it is a step, and a shallow one is never more.
        heights = performance.points[:, LAYOUT.index("mid_hip"), 1]
        found = [(label, start + 0.4 * min(length, 1), stop + _LINGER)] if np.ptp(heights) > _LUNGE_DEPTH else []
    elif label == "stand up":  # It lingers, or what is left of it in a window would pass for the end of a squat.
        found = [(label, start + 0.5 * length, stop + 2 * _LINGER)]
    elif label == "throw" and performance.points.shape[2] == 2:
        found = [(label, 0.6 * end, end)]
    else:
        wait = min(0.35, 0.4 * length) if label in ("squat", "bend", "walk", "run", "kick") else min(0.5, 0.5 * length)
        found = [(label, start + wait, stop + _LINGER)]
    if not performance.trimmed or label in ("sit down", "stand up"):
        found += [(IDLE, 0.0, start - 0.5), (IDLE, stop + (1.3 if label == "sit down" else 0.8), end)]
    return [(name, first, min(last, end)) for name, first, last in found if first <= min(last, end)]
