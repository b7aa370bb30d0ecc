"""From poses in any layout and space to those that a model reads. Needs no torch."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from skelgcn.errors import InputError
from skelgcn.plugins import ACTORS
from skelgcn.skeleton.anatomy import has_anatomy, on_standard_body
from skelgcn.skeleton.convert import STAND_IN_WEIGHT, conversion_matrix
from skelgcn.skeleton.layout import Layout
from skelgcn.skeleton.poses import USUAL_FPS, Poses
from skelgcn.skeleton.space import FOCAL_LENGTH, Normalised, Picture, Space, World, to_y_up
from skelgcn.transforms.bodies import Bodies
from skelgcn.transforms.recipe import ModelSpace, Preprocessing

LONGEST_CLIP = 2048
"""Longer clips are thinned evenly, so that one of them cannot blow up a batch."""

_USUAL_PICTURE = (4, 3)
_USUAL_DISTANCE = 3.0
_LEAST_CONFIDENCE = 0.1  # For a lenient model. Below it, an estimator is guessing.
_MARGIN = 0.03  # Of a picture. An estimator makes up the joints that it puts further outside.


class Conversion(NamedTuple):
    """The part of the change that is only arithmetic. It takes NumPy arrays or tensors, so an export can hold it."""

    joints: Any
    """(model's joints, source's joints), or None if they are the same."""
    channels: Any
    """(4, 4), from x, y, z and confidence to the model's three numbers and a zero."""
    last: Any
    """(4,): 0, 0, 0, 1."""
    least_confidence: float = 0.0
    least_weight: Any = 0.9999
    """How much of a derived joint must have been seen."""
    bounds: Any = None
    """(2,): the picture's size in the source's units, outside which a joint counts as missing."""
    only_marks: bool = False
    """The coordinates stay as they are, and the confidence becomes 0 or 1."""

    def __call__(self, points: Any) -> Any:
        """(..., joints, 4) with a confidence last, to (..., joints, 4) with 1 last for a joint that was seen."""
        seen = points[..., 3:] > self.least_confidence
        if self.bounds is not None:
            inside = abs(points[..., :2] / self.bounds - 0.5) < 0.5 + _MARGIN
            seen = seen & inside[..., :1] & inside[..., 1:]
        converted = (points @ self.channels + self.last) * seen
        if self.joints is None:
            return converted
        mixed = self.joints @ converted
        seen = mixed[..., 3:] > self.least_weight
        return mixed * seen / (mixed[..., 3:] + ~seen)


class Adapter:
    def __init__(self, layout: Layout, space: ModelSpace, recipe: Preprocessing, keeps_depth: bool = False) -> None:
        """`keeps_depth` leaves 3-D poses solid for a model of pictures, so that training can film them."""
        self.layout, self.space, self.recipe, self._keeps_depth = layout, space, recipe, keeps_depth
        self.dimensions = 3 if space == "world" else 2
        self.conversion = lru_cache(maxsize=64)(self._conversion)

    def is_foreign(self, poses: Poses) -> bool:
        """An estimate from one camera, for a model that has only met a sensor's poses."""
        return poses.layout.estimated and not (self.layout.estimated or self.recipe.lenient)

    def is_solid(self, poses: Poses) -> bool:
        return self._keeps_depth and self.space == "picture" and isinstance(poses.space, World)

    def points(self, poses: Poses) -> np.ndarray:
        """(frames, slots, joints, 4) in the model's layout and space."""
        if self.space == "world" and poses.world is not None:
            poses = poses.world
        points, space = poses.points(), poses.space
        if self.space == "shares" and isinstance(space, World):
            points, space = _in_a_picture(points, space), Picture(in_shares=True)
        conversion = self.conversion(poses.layout, space, poses.coordinates.shape[3])
        if conversion.only_marks:  # As for most training data, where the arithmetic would double the time to load.
            points[..., 3] = poses.confidence > 0
        converted = points if conversion.only_marks else conversion(points)
        if self.space == "world" and self.is_foreign(poses) and has_anatomy(self.layout):
            seen = converted[..., 3] > 0
            converted[..., :3], converted[..., 3] = (
                on_standard_body(converted[..., :3], seen, self.layout),
                seen[..., [self.layout.root]],
            )
        return np.asarray(converted)

    def actors(self, poses: Poses) -> Bodies:
        """A slot for each of the model's people."""
        bodies = Bodies(self.points(poses), self.dimensions, poses.tracks, poses.times)
        if not bodies.present.any():
            return Bodies(
                bodies.empty_slots(1, self.recipe.people),
                self.dimensions,
                None,
                poses.times[:1] if len(poses) else np.zeros(1),
            )
        if not isinstance(poses.space, Normalised):
            bodies = ACTORS.load("motion" if self.recipe.on_windows else self.recipe.actors).choose(
                bodies, self.recipe.people
            )
        if bodies.points.shape[1] == self.recipe.people:
            return bodies
        slots = bodies.empty_slots(len(bodies.points), self.recipe.people)
        slots[:, : bodies.points.shape[1]] = bodies.points[:, : self.recipe.people]
        return bodies._replace(points=slots, tracks=None)

    def clip(self, poses: Poses) -> Bodies:
        """The actors as one whole clip, whose times are in the model's frames, or None if they are even."""
        bodies, rate = self.actors(poses), USUAL_FPS if self.is_foreign(poses) else poses.fps
        points, times = bodies.points, bodies.times
        if len(points) > LONGEST_CLIP:
            return bodies.reordered(points[np.linspace(0, len(points) - 1, LONGEST_CLIP).round().astype(int)])
        if times is None or (poses.stamps is None and rate == poses.fps):
            return bodies._replace(times=None)
        # A gap in which nobody is seen is closed: each frame lasts as long as it did in the recording.
        lasts = np.diff(poses.times, append=poses.extent[1])[np.searchsorted(poses.times, times)]
        moments = np.cumsum(lasts) - lasts
        moments *= min(rate, LONGEST_CLIP / max(moments[-1], 1e-9))
        return bodies._replace(times=None if np.allclose(moments, np.arange(len(points)), atol=1e-3) else moments)

    def _conversion(self, layout: Layout, space: Space, axes: int) -> Conversion:
        lenient = self.recipe.lenient
        channels = np.zeros((4, 4), np.float32)
        channels[:3, :3] = self._axes(layout, space, axes)
        if self.dimensions == 2 and not (self._keeps_depth and isinstance(space, World)):
            channels[:, 2] = (0, 0, 0, 1)
        joints = None if layout.joints == self.layout.joints else conversion_matrix(layout, self.layout, lenient)
        conversion = Conversion(joints, channels, np.array([0, 0, 0, 1], np.float32))
        if not lenient or self.space != "picture":
            return conversion._replace(only_marks=joints is None and np.array_equal(channels, np.diag([1, 1, 1, 0])))
        size = ((1, 1) if space.in_shares else space.size) if isinstance(space, Picture) else None
        bounds = None if size is None else np.array(size, np.float32)
        # One of two joints will do for their midpoint, and a stand-in will do alone.
        weight = (
            np.float32(0.4)
            if joints is None
            else np.where((joints == STAND_IN_WEIGHT).any(axis=1, keepdims=True), STAND_IN_WEIGHT / 2, 0.4).astype(
                np.float32
            )
        )
        return conversion._replace(least_confidence=_LEAST_CONFIDENCE, least_weight=weight, bounds=bounds)

    def _axes(self, layout: Layout, space: Space, axes: int) -> np.ndarray:
        if isinstance(space, Normalised):
            if space.name != self.recipe.normalisation:
                raise InputError(
                    f"This data was already normalised as '{space.name}', and the model needs "
                    f"'{self.recipe.normalisation}'. Use the raw skeletons, or a model made for these files."
                )
            return np.eye(3)
        if self.space == "world" and axes == 2:
            raise InputError(
                f"Poses in layout {layout.name} cannot become layout {self.layout.name}: they are 2-D, and this model "
                "needs 3-D. Use a model of pictures, such as the default."
            )
        turn = to_y_up(space.up) if self.space == "world" else to_y_up(space.up) @ to_y_up("-y")
        if isinstance(space, World):
            return turn
        if self.space == "picture" and space.up == "y":
            turn = np.diag([1, -1, 1])  # A picture whose y runs upwards has not been turned round.
        width, height = space.size or (
            _USUAL_PICTURE if space.in_shares and (self.recipe.lenient or self.space == "world") else (1, 1)
        )
        if self.space != "shares":
            return np.diag([width / height, 1, width / height] if space.in_shares else [1, 1, 1]) @ turn
        if not space.in_shares and not space.size and self.needs_shares:
            raise InputError("This model needs the picture's size to read pixel coordinates. Pass --size WIDTH HEIGHT.")
        return np.diag([1, 1, 1] if space.in_shares else [1 / width, 1 / height, 1]) @ turn

    @property
    def needs_shares(self) -> bool:
        """A normalisation by the body's own size can do without."""
        return not {"body", "none"} >= set(self.recipe.normalisations)


def _in_a_picture(points: np.ndarray, space: World) -> np.ndarray:
    """As a camera at the origin sees them, in shares of a 4:3 picture, with a typical score."""
    upright = points[..., :3] @ to_y_up(space.up)
    depth = np.maximum(upright[..., 2:] + (0 if space.travel else _USUAL_DISTANCE), 0.1)
    shares = 0.5 - upright[..., :2] * FOCAL_LENGTH * np.array([1, 4 / 3], np.float32) / depth
    return np.concatenate([shares, 0 * depth, np.float32(0.8) * (points[..., 3:] > 0)], axis=-1)
