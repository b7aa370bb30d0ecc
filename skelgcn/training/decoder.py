"""A new model's decoder: what the config asks for, over what suits the training recordings."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from skelgcn.data.store import Store
from skelgcn.errors import unknown
from skelgcn.formats.listing import Span
from skelgcn.inference.answers import IDLE
from skelgcn.inference.decoding import Decoder
from skelgcn.inference.spec import ModelSpec
from skelgcn.training.config import TrainConfig

_LONGEST_MINIMUM = 3.0  # Seconds. Part of a long action is still worth reporting.
_CLOSE_SECONDS = 3.0
_BRISK = {"smoothing": 0.1, "confirm": 0.1}
# A new person's actions are less familiar than their rest. This bridges the dips, and would join close repeats too.
_STEADY = {"smoothing": 0.35, "confirm": 0.29, "favour": {IDLE: 0.3}}


def choose_decoder(config: TrainConfig, initial: ModelSpec | None, store: Store, recordings: np.ndarray) -> Decoder:
    settings, on_windows = list(vars(Decoder())), config.preprocessing.on_windows
    for name in config.decoder.keys() - settings:
        raise unknown("setting of the decoder", name, settings)
    decoder = replace(initial.decoder if initial else Decoder.usual(on_windows), **config.decoder)
    suited: dict[str, Any] = {} if config.add else {"favour": {}}  # That was for another classifier.
    if store.has_ranges and not config.add:
        spans = [list(map(store.span, store.spans_of(recording))) for recording in recordings.tolist()]
        if "shortest_segment" not in config.decoder:
            suited["shortest_by_class"] = shortest_by_class(span for own in spans for span in own)
        if on_windows and decoder.lag >= 1:  # Only a model that answers late has the time to be steady.
            suited |= _BRISK if short_gap(spans) < _CLOSE_SECONDS else _STEADY
    if not on_windows:
        longest_take = 0.0 if store.has_ranges else float((store.frames / store.fps)[recordings].max())
        # Stillness may be one of the new classes, so that setting is not inherited.
        suited |= {"longest_clip": max(decoder.longest_clip, 1.5 * longest_take), "still_range": 0.0}
    return replace(decoder, **suited | config.decoder)


def shortest_by_class(spans: Iterable[Span]) -> dict[str, float]:
    """False alarms are brief. A segment of under half a class's usual length would not match a true one anyway."""
    lengths = defaultdict(list)
    for name, start, end, _ in spans:
        if start is not None and end is not None:
            lengths[name].append(end - start)
    return {
        name: round(float(min(0.45 * np.median(own), 0.9 * np.quantile(own, 0.1), _LONGEST_MINIMUM)), 2)
        for name, own in lengths.items()
    }


def short_gap(recordings: Iterable[list[Span]]) -> float:
    """The seconds within which a tenth of the ranges are followed by another of their class."""
    gaps = []
    for spans in recordings:
        alike = defaultdict(list)
        for name, start, end, track in spans:
            if start is not None and end is not None:
                alike[name, track].append((start, end))
        for own in map(sorted, alike.values()):
            gaps += [*(later[0] - earlier[1] for earlier, later in pairwise(own)), math.inf]
    return sorted(gaps)[len(gaps) // 10] if gaps else math.inf
