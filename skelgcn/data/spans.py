"""Placing a table's labels on a recording's own clock and people."""

from itertools import pairwise

import numpy as np

from skelgcn.data.labels import Label, Time
from skelgcn.errors import InputError
from skelgcn.formats.listing import Span
from skelgcn.formats.text import name_key
from skelgcn.skeleton.poses import Identity, Poses

_OVERRUN_SECONDS = 0.5  # People round an end upwards.
_SHARED_FRAMES = 2  # Ranges that include their last frame meet in it.


class LabelError(InputError):
    """A fault of the table and not of the recording, so it is no reason to go on without that."""


def place_labels(labels: list[Label], poses: Poses, table: str, clip: str) -> tuple[tuple[Span, ...], str]:
    """The spans, and the performer."""
    everyone = {name_key(str(identity)): identity for identity in poses.everyone()}
    begins, ends = poses.extent
    placed: list[tuple[Label, Span]] = []
    performers = set()
    # Subject 1 of a dataset is not the body in slot 1. A number is a track only where the table or the file says so.
    several = len({name_key(label.person) for label in labels}) > 1
    by_number = several or (poses.tracks is not None and all(label.start is not None for label in labels))
    for label in labels:
        where = f"{table}: line {label.line}"
        track = _track(label, everyone, by_number, where, clip)
        performers |= (
            {label.person} if label.person and (label.track or track is None or isinstance(track, str)) else set()
        )
        if not label.name:
            continue
        if label.start is None or label.end is None:
            placed.append((label, Span(label.name, track=track)))
            continue
        start, end = (_seconds(time, poses) for time in (label.start, label.end))
        if start >= ends or end > ends + min(_OVERRUN_SECONDS, 0.05 * (ends - begins)) + 1 / poses.fps:
            raise LabelError(
                f"{where}: the range from {start:g} to {end:g} s lies past the end of {clip}, at {ends:.2f} s. "
                "Check --fps, and head columns of frames start_frame and end_frame."
            )
        if end > begins:
            placed.append((label, Span(label.name, max(start, begins), min(end, ends), track)))
    if len({name_key(name) for name in performers}) > 1 and all(span.track is None for _, span in placed):
        raise LabelError(
            f"{table}: line {labels[-1].line}: {clip} has rows for {' and '.join(sorted(performers))}, and its tracked "
            f"people are {', '.join(everyone)}. Say who is who in a 'track' column."
        )
    placed.sort(key=lambda pair: pair[1].start or 0)
    for track in {span.track for _, span in placed}:
        own = [i for i, (_, span) in enumerate(placed) if span.track in (track, None) and span.start is not None]
        for earlier, later in pairwise(own):
            (above, first), (label, second) = placed[earlier], placed[later]
            if (shared := (first.end or 0) - (second.start or 0)) <= 1e-6:
                continue
            shortest = min((span.end or 0) - (span.start or 0) for span in (first, second))
            if shared > min(_SHARED_FRAMES / poses.fps + 1e-6, shortest / 2):
                raise LabelError(
                    f"{table}: line {label.line}: '{label.name}' overlaps '{above.name}' of line {above.line} "
                    f"in {clip}. A person has one action at a time."
                )
            placed[earlier] = above, first._replace(end=second.start)
    return tuple(span for _, span in placed), " + ".join(sorted({name_key(n): n for n in performers}.values()))


def _track(label: Label, everyone: dict[str, Identity], by_number: bool, where: str, clip: str) -> Identity | None:
    """`person` names a track only in a recording of several people."""
    if label.track and name_key(label.track) not in everyone:
        raise LabelError(f"{where}: {clip} has no track '{label.track}', only {', '.join(list(everyone)[:10])}.")
    track = everyone.get(name_key(label.track or label.person)) if len(everyone) > 1 else None
    return track if label.track or by_number or isinstance(track, str) else None


def _seconds(time: Time, poses: Poses) -> float:
    if not time.in_frames:
        return time.value
    first = round(poses.extent[0] * poses.fps)
    beyond = time.value - first - np.clip(time.value - first, 0, len(poses) - 1)
    return float(np.interp(time.value - first, np.arange(len(poses)), poses.times) + beyond / poses.fps)
