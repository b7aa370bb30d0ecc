"""Matching the data's classes to a model's."""

import numpy as np

from skelgcn.data.store import Store
from skelgcn.errors import InputError
from skelgcn.formats.benchmarks import numbered_classes
from skelgcn.formats.text import name_key


def model_labels(store: Store, spans: np.ndarray, classes: list[str]) -> np.ndarray:
    """Classes are matched by name, and by number only where one side has no names."""
    labels, place = store.labels[spans], {name_key(name): index for index, name in enumerate(classes)}
    strange = [store.classes[label] for label in np.unique(labels) if name_key(store.classes[label]) not in place]
    if not strange:
        return np.array([place.get(name_key(name), -1) for name in store.classes])[labels]
    if not any(names == numbered_classes(len(names)) for names in (classes, store.classes)):
        raise InputError(
            f"The model does not know {len(strange)} of the data's classes, such as '{strange[0]}'. "
            "Rename them as the model does, or leave them out."
        )
    if labels.max() >= len(classes):
        raise InputError(f"The data has label {labels.max()}, and the model has {len(classes)} classes.")
    return labels
