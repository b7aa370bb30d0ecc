"""From a list of detected bodies to a slot for each person."""

import heapq
from dataclasses import replace
from typing import Any

import numpy as np

from skelgcn.formats.clock import check_gaps
from skelgcn.formats.keypoints import from_array
from skelgcn.formats.listing import Content
from skelgcn.formats.options import ReadOptions
from skelgcn.pose.tracking import Tracker
from skelgcn.skeleton.layout import Layout
from skelgcn.skeleton.poses import USUAL_FPS, Identity, check_size

_OWN_SLOTS = 8


def assign_slots(frames: np.ndarray, who: np.ndarray) -> np.ndarray:
    """A slot for each detection of person `who` (from 0, in order of appearance). Many people share slots."""
    count = int(who.max(initial=0)) + 1
    if count <= _OWN_SLOTS:
        return who
    first, last = np.full(count, frames.max()), np.zeros(count, int)
    np.minimum.at(first, who, frames)
    np.maximum.at(last, who, frames)
    slots = np.zeros(count, int)
    busy_until: list[tuple[int, int]] = []
    for person in np.argsort(first, kind="stable"):
        is_free = bool(busy_until) and busy_until[0][0] < first[person]
        slots[person] = heapq.heappop(busy_until)[1] if is_free else len(busy_until)
        heapq.heappush(busy_until, (last[person], slots[person]))
    return np.asarray(slots[who])


def track_table(shape: tuple[int, ...], frames: np.ndarray, slots: np.ndarray, identities: np.ndarray) -> np.ndarray:
    """(frames, people) identities. An empty slot has that of the first person who uses it."""
    used, first = np.unique(slots, return_index=True)
    tracks = np.zeros(shape[:2], identities.dtype)
    tracks[:, used] = identities[first]
    tracks[frames, slots] = identities
    return tracks


def from_detections(
    frames: dict[int, list[tuple[Identity | None, np.ndarray]]], layout: Layout, options: ReadOptions
) -> Content:
    """Each frame's number gives its bodies: an identity, and (joints, 3) x, y and score.

    If the identities do not tell the bodies apart, people are followed by their positions.
    """
    first, last, fps = min(frames), max(frames), options.fps or USUAL_FPS
    stride = int(np.gcd.reduce(np.diff(sorted(frames)))) if len(frames) > 2 else 1
    check_size((last - first) // stride + 1, max(map(len, frames.values())), len(layout))
    check_gaps(len(frames), (last - first) // stride + 1)
    listed = [[identity for identity, _ in bodies] for bodies in frames.values()]
    identified = all(None not in own and len(set(own)) == len(own) for own in listed)
    tracker = Tracker()
    rows: list[tuple[int, Any, np.ndarray]] = []
    for number, bodies in sorted(frames.items()):
        bodies = [(identity, pose) for identity, pose in bodies if (pose[:, 2] > 0).any()]
        places = [np.nan_to_num(pose[pose[:, 2] > 0, :2]) for _, pose in bodies]
        identities = [identity for identity, _ in bodies] if identified else tracker.update(number / fps, places)
        rows += [((number - first) // stride, who, pose) for who, (_, pose) in zip(identities, bodies, strict=True)]
    order = {who: position for position, who in enumerate(dict.fromkeys(row[1] for row in rows))}
    frame = np.array([row[0] for row in rows], int)
    slots = assign_slots(frame, np.array([order[row[1]] for row in rows], int))
    shape = ((last - first) // stride + 1, int(slots.max(initial=0)) + 1, len(layout), 3)
    check_size(*shape[:3])
    values = np.zeros(shape, np.float32)
    values[frame, slots] = np.reshape([row[2] for row in rows], (-1, *shape[2:]))
    tracks = track_table(shape, frame, slots, np.array([row[1] for row in rows])) if rows else None
    stamps = (first + stride * np.arange(shape[0])) / fps if first > 1 else None
    return from_array(values, layout, replace(options, space="picture", fps=fps / stride), tracks=tracks, stamps=stamps)
