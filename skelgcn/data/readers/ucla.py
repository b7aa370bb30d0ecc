"""NW-UCLA, in the JSON form that CTR-GCN's authors distribute."""

import re

import numpy as np

from skelgcn.data.benchmarks import class_names
from skelgcn.data.readers.entries import Entry
from skelgcn.data.readers.options import ReadOptions
from skelgcn.data.readers.plan import Plan, Task
from skelgcn.data.readers.tables import read_json
from skelgcn.data.store import Clip
from skelgcn.errors import InputError, unknown
from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.sequence import Sequence

NAME = re.compile(r"a(\d\d)_(s\d\d)_e\d\d_v(\d\d)(?:\.json)?")

_ACTIONS = (1, 2, 3, 4, 5, 6, 8, 9, 11, 12)
_FPS = 13.0  # Not recorded. Estimated from how long sitting down takes.
# The last two splits use only the benchmark's training views, for choosing recipes.
_SIDES = {
    1: {"ucla": "train", "ucla-dev1": "test", "ucla-dev2": "train"},
    2: {"ucla": "train", "ucla-dev1": "train", "ucla-dev2": "test"},
    3: {"ucla": "test"},
}


def plan(entries: list[Entry], options: ReadOptions) -> Plan:
    tasks = (Task(entry.path.stem.lower(), entry, _read, (entry,)) for entry in entries)
    return Plan("ucla", class_names("ucla"), len(entries), tasks, "processes")


def _read(name: str, entry: Entry) -> Clip:
    content = read_json(entry)
    poses = np.array(content["skeletons"], np.float32) if content["skeletons"] else np.zeros((0, 20, 3))
    sequence = Sequence(poses[:, None], get_layout("ucla20"), _FPS)
    if not (fields := NAME.fullmatch(name)):
        return Clip(name, sequence)
    action, person, view = int(fields[1]), fields[2], int(fields[3])
    if action not in _ACTIONS:
        raise unknown("action", action, _ACTIONS)
    label = _ACTIONS.index(action)
    if int(content.get("label", label + 1)) != label + 1:
        raise InputError(f"the clip says label {content['label']}, and its name says {label + 1}")
    return Clip(name, sequence, label, person, _SIDES[view])
