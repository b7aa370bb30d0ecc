"""The public sets, as performances in one layout, named by the default model's classes."""

import csv
import io
import re
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.io
from scipy.interpolate import interp1d
from scipy.spatial.transform import Rotation

from skelgcn.data.fingerprints import fingerprint
from skelgcn.data.reading import find_items
from skelgcn.formats.entries import list_entries
from skelgcn.formats.options import ReadOptions
from skelgcn.inference.answers import IDLE, UNKNOWN
from skelgcn.skeleton.convert import conversion_matrix
from skelgcn.skeleton.layout import Layout, get_layout
from skelgcn.skeleton.poses import Poses
from skelgcn.skeleton.space import Picture, World

FPS = 20
LAYOUT = get_layout("portable17")

# The first pattern that matches a motion's name decides. None leaves out a motion that is too like a class.
Labels = Mapping[str, str | None]
_KINDER_GATOR: Labels = {
    **{"^Wave": "wave", "^Raise-your-(other-)?hand": "raise hand", "^Punch": "punch", "^Kick": "kick", "^Walk": "walk"},
    **{"^Run": "run", "^Jump": "jump", "jumping-jacks": "jumping jacks", "lunge": "lunge", "^Bow|toes": "bend"},
    **{"^Throw": "throw", "to-stop|come-here": None, "": UNKNOWN},
}
_UTD_MHAD: dict[int, str | None] = {
    **{3: "wave", 4: "clap", 5: "throw", 13: "punch", 16: "biceps curl", 17: None, 21: None, 22: "run", 23: "walk"},
    **{24: "stand up", 25: "sit down", 26: "lunge", 27: "squat"},
}
_UCLA: Labels = {
    "pick": "bend",
    "walk|carry": "walk",
    "sit": "sit down",
    "stand": "stand up",
    "throw": "throw",
    "trash": None,
    "": UNKNOWN,
}
_MOTION: dict[str, Labels] = {
    "kard": {
        **{"(high_arm|two_hand)_wave": "wave", "high_throw": "throw", "kick": "kick", "bend": "bend", "clap": "clap"},
        **{"walk": "walk", "sit_down": "sit down", "stand_up": "stand up", "horizontal|toss|umbrella": None},
        "": UNKNOWN,
    },
    "msr_action3d": {
        **{"(high_arm|two_hand)_wave": "wave", "punch|boxing": "punch", "high_throw": "throw", "clap": "clap"},
        **{"bend": "bend", "kick": "kick", "jogging": "run", "horizontal|hammer|serve|pick": None, "": UNKNOWN},
    },
    "msr_daily": {"sit_still|laptop|write|read|game": IDLE, "drink|eat|call|vacuum|guitar|lie": UNKNOWN, "": None},
    "hdm05_part": {
        **{"deposit": "bend", "squat": "squat", "hop": "jump", "jog": "run", "kick": "kick"},
        **{"throw|sneak": None, "": UNKNOWN},
    },
    "ui_prmd": {"squat": "squat", "lunge": "lunge", "sit_to|hurdle": None, "": UNKNOWN},
    "utkinect": {
        **{"walk|carry": "walk", "sitDown": "sit down", "standUp": "stand up", "pickUp": "bend"},
        **{"throw": "throw", "wave": "wave", "clap": "clap", "": None},
    },
    "penn_action": {
        **{"pullup": "pull-up", "pushup": "push-up", "situp": "sit-up", "squat": "squat", "jacks": "jumping jacks"},
        **{"pitch": "throw", "rope": "jump", "jerk|serve|bowl": None, "": UNKNOWN},
    },
    # Trials have a description and no labels, so only those that are plainly of one thing are taken.
    "cmu": {
        **{"^(normal |slow |fast |brisk )?walk( forward| and turn.*|, .*turn.*| on uneven terrain|, veer.*)?$": "walk"},
        **{"^(run|run/jog|jog)(, .*turn|, veer.*| turn.*)?$": "run", "^(soccer - kick ball|kick|front kick)$": "kick"},
        **{"^(forward |high |long |2 )?(jump|hop)( ?forward| off ledge|smallforward| turn.*| stop)?$": "jump"},
        **{r"^(\w+ |\d+ \w+ )?jump(s|ing)? ?(twists?|turn|distances|heights|sideways|backwards.*)?$": "jump"},
        **{r"^(\w+ hop forward|hop and turn.*|hop on left foot|jump up and down.*|\w+jumpturn)$": "jump"},
        **{"^(run (left|right|figure 8|around in a circle)|running(straight|wide|tigh|noball).*)$": "run"},
        **{"^(left_)?(front_)?kicking": "kick", "^(normal|old man|strong man|.* lady|.* teen) pick up$": "bend"},
        **{"^(boxing|punch.*|.*_punch_.*)$": "punch", "^(baseball pitch|throw|throwing)$": "throw"},
        **{"^(pick(ing)? (box )?up.*|bend, (lift|pick up))$": "bend", "^(wave|waving|wave hello)$": "wave"},
        "wash|sweep|mop|vacuum|stretch|drink|yoga|tai ?chi|golf|stroke|swim|laugh|convers|story|violin|piano|fishing"
        "|cartwheel|lay(ing)? down|fall|salsa|drag|push|shak|argu|quarrel|chop|saw|rak|paint|dig|eat|shav|brush"
        "|shooting (a gun|bow)|drums|get up (from floor|from ground|face|laying)": UNKNOWN,
        "": None,
    },
}  # fmt: skip
_TRIMMED = ("utkinect", "penn_action", "hdm05_part", "msr_daily")
_LONGEST_SECONDS = {"cmu": 16, "penn_action": 5}
_EVERY = {"ui_prmd": 3}  # Its people repeat each exercise twenty times.
_RENAMED = {"hip_center": "hip_centre", "shoulder_center": "shoulder_centre"}


class Performance(NamedTuple):
    name: str
    person: str
    label: str
    points: np.ndarray
    """(frames, joints, 3) at `FPS`, upright and facing -z; or (frames, joints, 2) pixels. NaN is missing."""
    trimmed: bool
    """The action fills it. Otherwise it starts and ends at rest."""
    fingerprint: bytes = b""


def joints(*names: str) -> list[int]:
    return [index for index, joint in enumerate(LAYOUT.joints) if joint.endswith(names)]


def _label(labels: Labels, name: str) -> str | None:
    return next(label for pattern, label in labels.items() if re.search(pattern, name, re.IGNORECASE))


def read_performances(folder: Path) -> Iterator[Performance]:
    yield from _kinder_gator(folder / "kinder-gator.tar.xz")
    yield from _utd_mhad(folder / "utd-mhad.zip")
    yield from _ucla(folder / "nw-ucla.zip")
    for name in _MOTION:
        yield from _motion(folder / "motion" / f"{name}.npz")


def _kinder_gator(path: Path) -> Iterator[Performance]:
    with tarfile.open(path) as archive:
        for member in archive:
            fields = re.search(r"POSE-(p\d+)_\d+-(.+?)-+\d+\.csv$", member.name)
            if fields and (label := _label(_KINDER_GATOR, fields[2])) and (file := archive.extractfile(member)):
                table = np.loadtxt(file, delimiter=",", skiprows=1, usecols=range(61))
                points, known = _standardise(table[:, 1:].reshape(-1, 20, 3), table[:, 0] / 1000, get_layout("ucla20"))
                # The takes open with the arms stretched out. Start where they have come down.
                heights = (points[:, joints("wrist"), 1] - points[:, :1, 1]).mean(axis=1)[
                    : min(len(points) // 2, 2 * FPS)
                ]
                points = points[np.argmax(heights < heights.min() + 0.04) :]
                yield Performance(
                    f"kinder-gator/{fields[1]}-{fields[2]}", f"kinder-gator-{fields[1]}", label, points, False, known
                )


def _utd_mhad(path: Path) -> Iterator[Performance]:
    for entry in list_entries(path):
        fields = re.search(r"a(\d+)_(s\d+)_t\d+", entry.name)
        if fields and (label := _UTD_MHAD.get(int(fields[1]), UNKNOWN)):
            # Its first four joints run from the head down, where NW-UCLA's run from the hips up.
            raw = scipy.io.loadmat(io.BytesIO(entry.read()))["d_skel"].transpose(2, 0, 1)[
                :, [3, 2, 1, 0, *range(4, 20)]
            ]
            points, known = _standardise(raw, np.arange(len(raw)) / 30, get_layout("ucla20"))
            yield Performance(f"utd-mhad/{fields[0]}", f"utd-mhad-{fields[2]}", label, points, False, known)


def _ucla(path: Path) -> Iterator[Performance]:
    for item in find_items(path, ReadOptions()):
        (clip,) = item.read()
        if (label := _label(_UCLA, clip.spans[0].label)) and len(clip.poses) >= 12 and clip.poses.confidence.all():
            points, _ = _standardise(clip.poses.coordinates[:, 0], clip.poses.times, clip.poses.layout)
            torso = points[:, LAYOUT.index("mid_shoulder")] - points[:, LAYOUT.index("mid_hip")]
            # Some people pick things up with a straight back, which is no bend.
            if label != "bend" or (torso[:, 1] / np.linalg.norm(torso, axis=1)).min() < 0.6:
                yield Performance(
                    f"nw-ucla/{item.name}",
                    f"ucla/{clip.performer}",
                    label,
                    points,
                    True,
                    fingerprint(clip.poses, clip.source),
                )


def _motion(path: Path) -> Iterator[Performance]:
    archive, source = np.load(path), path.stem
    names = [
        re.sub("^l_", "left_", re.sub("^r_", "right_", _RENAMED.get(n, n)))
        for n in archive["joints.txt"].decode().split()
    ]
    if "left_wrist" not in names:
        names = [name.replace("hand", "wrist").replace("foot", "ankle") for name in names]
    if "eyes" in names:  # Its 'head' is the base of the skull.
        names = [{"head": "skull", "eyes": "head"}.get(name, name) for name in names]
    no_parents = (0,) * len(names)
    layout = Layout(source, tuple(names), 3, no_parents, no_parents, no_parents)
    rows = list(csv.DictReader(io.StringIO(archive["index.tsv"].decode()), delimiter="\t", quoting=csv.QUOTE_NONE))
    for row in rows[:: _EVERY.get(source, 1)]:
        label = _label(_MOTION[source], row.get("label") or row["description"].strip())
        if not label or row.get("jumps", "0") != "0" or row.get("empty_frames", "0") != "0":
            continue
        fps = float(row["fps"] or (15 if source == "msr_daily" else 30))
        raw = archive[row["clip"]].astype(np.float32)
        if source == "penn_action":
            raw = raw[..., :2] * (raw[..., 2:] > 0)
        seen = raw.any(axis=2)[raw.any(axis=(1, 2))]
        if len(seen) < 2 or (raw.shape[2] == 3 and not seen.all()):  # A sensor that lost a joint has lost the body.
            continue
        points, known = _standardise(
            raw, np.arange(len(raw)) / fps, layout, level=source not in ("cmu", "hdm05_part", "ui_prmd")
        )
        first, last = (
            round(int(row.get(key, default)) * FPS / fps) for key, default in (("start", 0), ("end", len(raw)))
        )
        points = points[first:last][: _LONGEST_SECONDS.get(source, 60) * FPS]
        trimmed = source in _TRIMMED or (source == "cmu" and label in ("walk", "run", "punch", UNKNOWN))
        if len(points) > FPS // 2:
            yield Performance(
                f"{source}/{row['clip']}-{first}",
                f"{source}-{row['subject']}",
                label,
                _facing_front(points),
                trimmed,
                known,
            )


def _standardise(raw: np.ndarray, times: np.ndarray, layout: Layout, level: bool = True) -> tuple[np.ndarray, bytes]:
    """At `FPS`, with the camera's tilt taken out; and the fingerprint of the numbers as they were."""
    seen = np.asarray(raw.any(axis=-1))
    known = fingerprint(
        Poses(
            raw.astype(np.float32)[:, None],
            seen[:, None].astype(np.float32),
            layout,
            World() if raw.shape[2] == 3 else Picture(),
        )
    )
    matrix = conversion_matrix(layout, LAYOUT, lenient=True)
    missing = (matrix @ ~seen[..., None] > 0) | ~matrix.any(axis=1, keepdims=True)
    points = np.where(missing, np.nan, matrix @ raw)
    whole = seen.any(axis=1) & (np.diff(times, prepend=-1) > 0)
    points = interp1d(times[whole], points[whole], axis=0)(np.arange(times[whole][0], times[whole][-1] - 1e-6, 1 / FPS))
    if raw.shape[2] == 3 and level:
        axes = points[:, LAYOUT.index("mid_shoulder")] - points[:, joints("ankle")].mean(axis=1)
        heights = np.linalg.norm(axes, axis=1)
        upright = axes[heights >= np.percentile(heights, 70)].mean(axis=0)
        points = points @ Rotation.align_vectors([0, 1, 0], upright)[0].as_matrix().T
    return _facing_front(points), known


def _facing_front(points: np.ndarray) -> np.ndarray:
    if points.shape[2] == 2:
        return points
    x, _, z = (points[:, LAYOUT.index("right_hip")] - points[:, LAYOUT.index("left_hip")]).mean(axis=0)
    return np.asarray(points @ Rotation.from_euler("y", np.arctan2(z, x)).as_matrix().T)
