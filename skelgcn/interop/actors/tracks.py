"""CTR-GCN on NTU60: SGN's filter of tracks, which pyskl varies."""

import numpy as np

from skelgcn.transforms.bodies import Bodies, Track, without_empty_frames

_SHORTEST_TRACK = 12
_WIDE_SHARE = 0.69754


def choose(bodies: Bodies, people: int) -> Bodies:
    return without_empty_frames(denoised(bodies, people, toolbox=False))


def denoised(bodies: Bodies, people: int, toolbox: bool) -> Bodies:
    if bodies.tracks is None:
        return bodies
    if bodies.points.shape[1] == 1 and len(np.unique(bodies.tracks)) == 1:
        return without_empty_frames(bodies)
    position = np.cumsum(bodies.present.any(axis=1)) - 1
    tracks = [Track(position[t.frames[0]] + np.arange(len(t.frames)), t.points) for t in bodies.by_track()]
    chosen = bodies.empty_slots(max(t.frames[-1] for t in tracks) + 1, people)
    spans: list[tuple[int, int]] = []
    for track in _plausible_by_motion(tracks, keep_last=not toolbox):
        start, end = track.frames[0], track.frames[-1]
        shared = [min(end, last) - max(start, first) + 1 for first, last in spans]
        slot = next((slot for slot, count in enumerate(shared) if count <= (0 if toolbox else 1)), len(spans))
        if slot == people:
            continue
        if slot == len(spans):
            # SGN's second person starts with the span [0, 0], which then grows like any other.
            spans.append((0 if slot and not toolbox else start, end))
        spans[slot] = (min(start, spans[slot][0]), max(end, spans[slot][1]))
        chosen[track.frames, slot] = track.points
    return bodies.reordered(chosen)


def _plausible_by_motion(tracks: list[Track], keep_last: bool) -> list[Track]:
    def motion(points: np.ndarray) -> float:
        return float(points[..., :3].reshape(-1, 3).var(axis=0).sum())

    # The authors fail on a clip whose tracks are all dropped. Such a clip keeps them here.
    tracks = [track for track in tracks if len(track.frames) >= _SHORTEST_TRACK] or tracks
    kept: list[tuple[float, Track]] = []
    for index, track in enumerate(tracks):
        extent = np.ptp(track.points, axis=1)
        upright = extent[:, 0] <= 0.8 * extent[:, 1]
        if keep_last and not kept and index == len(tracks) - 1:
            return [track]
        if 1 - upright.mean() < _WIDE_SHARE:
            kept.append((min(motion(track.points), motion(track.points[upright])), track))
    kept = kept or [(motion(track.points), track) for track in tracks]
    return [track for _, track in sorted(kept, key=lambda pair: -pair[0])]
