"""A checkpoint, ready to label files, arrays and streams."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skelgcn.data.parallel import map_in_order
from skelgcn.data.reading import list_all, only_poses, part_name, trusted
from skelgcn.devices import Hardware, choose_hardware, send
from skelgcn.errors import InputError, blame
from skelgcn.files import PathLike
from skelgcn.formats.keypoints import from_array
from skelgcn.formats.listing import Content, Item
from skelgcn.formats.options import ReadOptions
from skelgcn.inference import glance
from skelgcn.inference.answers import NO_PERSON, Prediction, Segment
from skelgcn.inference.catalogue import DEFAULT, load_checkpoint
from skelgcn.inference.checkpoint import Checkpoint, Ensemble
from skelgcn.inference.compiled import Compiled
from skelgcn.inference.feed import PoseFeed
from skelgcn.inference.from_joints import FromJoints
from skelgcn.inference.live_step import LiveStep, Look
from skelgcn.inference.scene import Scene
from skelgcn.inference.scoring import Scorer
from skelgcn.inference.timeline import best_candidates
from skelgcn.models.registry import Model
from skelgcn.runtime import Runtime
from skelgcn.skeleton.layout import Layout, get_layout
from skelgcn.skeleton.poses import Poses
from skelgcn.skeleton.space import Normalised, Picture, World
from skelgcn.transforms.batches import Batch, pad_batch
from skelgcn.transforms.clips import Clips
from skelgcn.transforms.takes import covering_takes

Source = PathLike | np.ndarray | Poses

_LONG_FRAMES = 5_000
_FEW_WINDOWS = 8
_SECONDS_TO_COMPILE = 0.4


def load(
    checkpoint: PathLike = DEFAULT,
    device: str = "cpu",
    *,
    model: Model | None = None,
    only: Collection[str] = (),
    threshold: float | None = None,
    compile: bool | None = None,
) -> "Recognizer":
    """A checkpoint's file, a run's folder, or a name: 'default', 'shiftgcn-ntu60' or 'shiftgcn-ntu120'.

    `model` names a user's own network again, `only` limits the actions, and `threshold` is the score that names one.
    On a CPU, `compile` is done once it pays, unless it is asked for at once or forbidden.
    """
    loaded = load_checkpoint(checkpoint, model)
    hardware = choose_hardware(Runtime(device=device, precision="fp32", compile=compile))
    return Recognizer(loaded, hardware, only=only, threshold=threshold)


class Recognizer:
    def __init__(
        self,
        checkpoint: Checkpoint | Ensemble,
        device: str | Hardware = "cpu",
        *,
        only: Collection[str] = (),
        threshold: float | None = None,
    ) -> None:
        self.ensemble = checkpoint if isinstance(checkpoint, Ensemble) else Ensemble([checkpoint])
        self.ensemble.check_alike()
        self.checkpoint, spec = self.ensemble.checkpoints[0], self.ensemble.spec
        self.spec = spec if threshold is None else replace(spec, decoder=replace(spec.decoder, threshold=threshold))
        self.classes, self.layout = spec.classes, spec.layout
        hardware = choose_hardware(Runtime(device=device, precision="fp32")) if isinstance(device, str) else device
        self.scorer = Scorer(self.ensemble, hardware)
        self._only = [only] if isinstance(only, str) else only
        self.step = LiveStep(self.spec, self._classify, self._only)
        self._glance: glance.Glance | None = None
        self._threshold = threshold
        self._follow, self._counter = (
            Compiled(own, self.scorer.outlook, _SECONDS_TO_COMPILE) for own in (self.step.follow, self.step.counter)
        )

    @property
    def model(self) -> nn.Module:
        """From preprocessed (N, C, T, V, M) to logits. With several streams it takes joints, and fuses."""
        self.scorer.weights_may_change = True
        networks = self.ensemble.networks
        return networks[0] if len(networks) == 1 else FromJoints(self.ensemble).eval()

    def predict(self, source: Source, *, layout: PathLike | None = None, **options: Any) -> Prediction:
        """Label one video, keypoint file, `Poses`, or array of (frames, joints, C) or (frames, people, joints, C).

        `options` are fields of `ReadOptions`, such as `fps`, `size` and `people`. An array is in the model's layout
        unless `layout` says otherwise.
        """
        poses = self._read(source, layout, options)
        if isinstance(source, np.ndarray | Poses):
            return self._predict(poses)
        with blame(source, "a clip that this model can label"):
            return self._predict(poses)

    def predict_all(
        self, source: PathLike, options: ReadOptions | None = None
    ) -> Iterator[tuple[str, Prediction | InputError]]:
        """Each clip of a folder, zip, store or dataset file, by name. One that fails gives its error."""
        for listing in list_all(Path(source), options or ReadOptions()):
            in_threads = "threads" if listing.parallel == "threads" else None
            with self.scorer.outlook.job("Labelling", listing.count) as advance:
                for item, contents in map_in_order(_read_item, listing.items, listing.count, in_threads):  # type: ignore[arg-type]
                    if isinstance(contents, InputError):
                        yield item.name, contents
                    else:
                        yield from ((part_name(item, own), self._try(item, own)) for own in contents)
                    advance(1)

    def embed(self, source: Source, *, layout: PathLike | None = None, **options: Any) -> np.ndarray:
        """The features that the classifier is given, for each stream in turn. A live model's are its windows' mean."""
        poses, recipe = self._read(source, layout, options), self.spec.preprocessing
        clips = pad_batch(covering_takes(poses, self.spec.adapter), self.scorer.hardware.device).clips
        with torch.inference_mode():
            inputs = [x for member in self.ensemble.checkpoints for x in member.inputs(clips, recipe.samples)]
            features = [
                network.features(x).mean(dim=0) for network, x in zip(self.ensemble.networks, inputs, strict=True)
            ]
            return torch.cat(features).cpu().numpy()

    def stream(
        self, layout: Layout | PathLike | None = None, size: tuple[int, int] | None = None, **options: Any
    ) -> PoseFeed:
        """Label poses frame by frame, from any pose estimator. `options` may give their `space` and `up` axis."""
        return PoseFeed(self.scene(), get_layout(layout or self.layout), ReadOptions(size=size, **options))

    def scene(self) -> Scene:
        return Scene(self.step, self.scorer.batch_size(), self._look, self._follow)

    def warm_up(self) -> None:
        """Get ready for frames that will come for a long time, so that none of them waits for a compilation."""
        recipe = self.spec.preprocessing
        can_be_traced = self.scorer.hardware.suits_onnxruntime and not self.spec.is_outside
        if can_be_traced and recipe.on_windows and recipe.people == 1:
            self._glance = glance.Glance(LiveStep(self.spec, self.ensemble, self._only))
        stream, pose = self.scene(), np.random.default_rng(0).uniform(0.4, 0.6, (1, 1, len(self.layout), 3))
        space = World() if self.spec.space == "world" else Picture(in_shares=True)
        poses = Poses(pose[..., : self.spec.adapter.dimensions], np.ones(pose.shape[:3]), self.layout, space)
        with self.scorer.outlook.expecting(math.inf):
            for time in np.arange(0, self.spec.decoder.warm_up + 2 * self.spec.decoder.step, 0.1):
                stream.see(time, poses)

    def probabilities(self, clips: Sequence[Poses]) -> np.ndarray:
        """(clips, classes), each clip taken as a whole."""
        with self.scorer.hardware.settings():
            logits = torch.cat([batch.logits[-1] for batch in self.scorer.score(clips.__getitem__, len(clips))])
        scores = logits.softmax(dim=-1).cpu().numpy()
        if not np.isfinite(scores).all():
            raise InputError("The coordinates are too far out of range for this model to score.")
        return scores

    def _read(self, source: Source, layout: PathLike | None, settings: dict[str, Any]) -> Poses:
        options = ReadOptions(layout=str(layout) if layout else None, **settings)
        if isinstance(source, np.ndarray):
            with blame("The array"):
                return trusted(from_array(source, get_layout(layout or self.layout), options), "The array")
        return source if isinstance(source, Poses) else only_poses(Path(source), options, "`predict_all` labels each.")

    def _try(self, item: Item, content: Content) -> Prediction | InputError:
        try:
            with blame(item.origin, "a clip that this model can label"):
                return self._predict(trusted(content, item.origin))
        except InputError as error:
            return error

    def _predict(self, poses: Poses) -> Prediction:
        if poses.is_empty:
            return Prediction(NO_PERSON)
        (start, end), spec = poses.extent, self.spec
        is_clip = not spec.preprocessing.on_windows and (
            end - start <= spec.decoder.longest_clip or isinstance(poses.space, Normalised)
        )
        if is_clip and not spec.adapter.is_foreign(poses):
            whole = self._as_one_clip(poses)
            times, count = (round(start, 3), round(end, 3)), self._count(poses)
            segment = Segment(poses.everyone()[0], *times, whole.label, whole.top[0].score, count)
            return replace(whole, segments=[segment], repetitions=count)
        with self.scorer.outlook.job("Labelling", len(poses) if len(poses) > _LONG_FRAMES else 0) as advance:
            prediction = self.scene().play(poses, advance)
        if is_clip and prediction.segments:  # Once someone has acted, a model of clips judges best from all of it.
            return replace(self._as_one_clip(poses), segments=prediction.segments, repetitions=prediction.repetitions)
        return prediction

    @torch.inference_mode()
    def _count(self, poses: Poses) -> int:
        """Of a clip's main actor, without running the network for each step."""
        actors, settings = self.spec.adapter.actors(poses), self.spec.decoder
        times = np.arange(len(actors.points)) / poses.fps if actors.times is None else actors.times
        looks = np.arange(times[0] + settings.warm_up, times[-1], settings.step)
        state, counts = torch.zeros(self.step.counter.state_size), [0]
        for pose in torch.from_numpy(actors.points[times.searchsorted(looks).clip(max=len(times) - 1), 0]):
            count, state = self._counter(pose, state)
            counts.append(int(count))
        return max(counts)

    def _as_one_clip(self, poses: Poses) -> Prediction:
        scores = self.probabilities([poses])[0] @ self.step.mixing.numpy()
        scores /= scores.sum()
        top = best_candidates(self.classes, scores)
        is_clear = top[0].score >= max(self._threshold or 0, scores[self.step.unknown])
        return Prediction(top[0].label if is_clear else self.step.labels[self.step.unknown], top)

    def _look(self, points: Tensor, ages: Tensor) -> Look:
        is_little = len(ages) <= _FEW_WINDOWS and ages.shape[1] <= glance.FRAMES
        if self._glance and is_little and not self.scorer.weights_may_change:
            return self._glance(points, ages)
        return self.step.look(points, ages)

    def _classify(self, clips: Clips) -> Tensor:
        batch = Batch(self._on_device(clips), clips.present.amax(dim=(1, 3, 4)).bool().numpy())
        with self.scorer.hardware.settings():
            return self.scorer.logits([batch] * len(self.ensemble.checkpoints))[-1].cpu()

    def _on_device(self, clips: Clips) -> Clips:
        device = self.scorer.hardware.device
        return Clips(*(send(part, device) if isinstance(part, Tensor) else part for part in clips))  # type: ignore[arg-type]


def _read_item(item: Item) -> tuple[Item, list[Content] | InputError]:
    try:
        return item, item.read()
    except InputError as error:
        return item, error
