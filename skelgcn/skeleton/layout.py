"""A skeleton: named joints, joined in a tree."""

from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from skelgcn.errors import InputError, blame, unknown
from skelgcn.files import PathLike, read_mapping

MAX_JOINTS = 1024

_BUILT_IN = Path(__file__).with_name("layouts")
_KEYS = ("name", "dimensions", "joints", "bones", "toolbox_graph", "estimated", "aliases")


@dataclass(frozen=True)
class Layout:
    """Each tuple of parents has one index per joint, and a root is its own parent."""

    name: str
    joints: tuple[str, ...]
    dimensions: int
    """What a joint's third number is where a file does not say: z if this is 3, and a score if it is 2."""
    parents: tuple[int, ...]
    bone_parents: tuple[int, ...]
    toolbox_parents: tuple[int, ...]
    """The graph as pyskl and mmaction2 draw it."""
    estimated: bool = field(default=False, compare=False)
    """Its three dimensions are an estimate from one picture, along that picture's axes."""
    aliases: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    """Other names that files have for a joint, each with that joint."""

    def __len__(self) -> int:
        return len(self.joints)

    def index(self, joint: str) -> int:
        if joint not in self.joints:
            raise InputError(f"This needs a joint named '{joint}', and layout {self.name} has none.")
        return self.joints.index(joint)

    @property
    def mirrored(self) -> list[int]:
        """Each joint's opposite number, going by `left_` and `right_` in the names."""
        swap = {"left": "right", "right": "left"}
        names = ["_".join(swap.get(word, word) for word in joint.split("_")) for joint in self.joints]
        return [self.joints.index(name) if name in self.joints else own for own, name in enumerate(names)]

    @property
    def root(self) -> int:
        return self.lineage(0)[-1]

    def find(self, *joints: str) -> list[int]:
        """Those of the joints that the layout has."""
        return [self.joints.index(joint) for joint in joints if joint in self.joints]

    def lineage(self, joint: int) -> list[int]:
        """The joint and its ancestors, up to the root."""
        return _lineage(self.parents, joint)

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "aliases"}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Layout":
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()}
        layout = cls(**fields)
        if layout.name in layout_names() and (built_in := _built_in(layout.name)).joints == layout.joints:
            return replace(layout, estimated=built_in.estimated and layout.dimensions == 3, aliases=built_in.aliases)
        return layout


@cache
def layout_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


def get_layout(layout: Layout | PathLike) -> Layout:
    """A built-in layout by name, or a user's from its YAML file."""
    if isinstance(layout, Layout):
        return layout
    if str(layout).lower() in layout_names():
        return _built_in(str(layout).lower())
    if Path(layout).is_file():
        return _read(Path(layout), read_mapping(Path(layout)))
    raise unknown("layout", layout, [*layout_names(), "or the path of a YAML file"])


@cache
def _built_in(name: str) -> Layout:
    path = _BUILT_IN / f"{name}.yaml"
    return _read(path, yaml.load(path.read_bytes(), yaml.CSafeLoader))  # Our own files need no slow checks.


def _read(path: Path, content: dict[str, Any]) -> Layout:
    with blame(path, "a layout"):
        for key in content.keys() - _KEYS:
            raise unknown("key", key, _KEYS)
        tree = content["joints"]
        if not isinstance(tree, dict) or not 2 <= len(tree) <= MAX_JOINTS:
            raise InputError(f"'joints' must hold 2 to {MAX_JOINTS} lines of 'joint: parent'")
        dimensions = content.get("dimensions", 3)
        if str(dimensions) not in ("2", "3"):
            raise unknown("number of dimensions", dimensions, (2, 3))
        return Layout(
            name=str(content.get("name") or path.stem),
            joints=tuple(map(str, tree)),
            dimensions=int(dimensions),
            parents=_parents(tree, {}),
            bone_parents=_parents(tree, content.get("bones", {})),
            toolbox_parents=_parents(tree, content.get("toolbox_graph", {})),
            estimated=bool(content.get("estimated")),
            aliases=tuple((str(alias), _known(joint, tree)) for alias, joint in content.get("aliases", {}).items()),
        )


def _known(joint: str, tree: dict[str, str | None]) -> str:
    if joint not in tree:
        raise unknown("joint", joint, tree)
    return str(joint)


def _parents(tree: dict[str, str | None], changes: dict[str, str | None]) -> tuple[int, ...]:
    joints = list(tree)
    for name in (*tree.values(), *changes, *changes.values()):
        if name is not None:
            _known(name, tree)
    parents = tuple(joints.index(j if parent is None else parent) for j, parent in (tree | changes).items())
    roots = {_lineage(parents, joint)[-1] for joint in range(len(joints))}
    if len(roots) != 1 or any(parents[root] != root for root in roots):
        raise InputError("the joints must form one tree: exactly one joint without a parent, and no loop")
    return parents


def _lineage(parents: tuple[int, ...], joint: int) -> list[int]:
    chain = [joint]
    while parents[chain[-1]] not in chain:
        chain.append(parents[chain[-1]])
    return chain
