"""All that is known about a model but its weights. Validated JSON that needs no torch."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, get_args

from skelgcn.data.exposure import Exposure
from skelgcn.errors import InputError, unknown
from skelgcn.formats.text import name_key
from skelgcn.inference.answers import IDLE, UNKNOWN
from skelgcn.inference.decoding import Decoder
from skelgcn.plugins import MODELS
from skelgcn.skeleton.layout import Layout
from skelgcn.transforms.adapter import Adapter
from skelgcn.transforms.recipe import ModelSpace, Preprocessing, stream_name

Role = Literal["action", "pair", "idle", "unknown"]


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """For people to read. The split is also `eval`'s default."""

    dataset: str = ""
    split: str | None = None
    licence: str | None = None
    history: list[dict[str, float]] = field(default_factory=list)
    epoch: int | None = None
    """The one that these weights are from."""


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    model: str
    """A built-in network, or ':Class' for a user's own."""
    options: dict[str, Any] = field(default_factory=dict)
    layout: Layout
    space: ModelSpace
    preprocessing: Preprocessing
    streams: list[str]
    classes: list[str]
    roles: list[Role]
    decoder: Decoder = field(default_factory=Decoder)
    exposure: Exposure = field(default_factory=Exposure)
    provenance: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        if not self.is_outside:
            MODELS.check(self.model)
        if self.space not in get_args(ModelSpace):
            raise unknown("space", self.space, get_args(ModelSpace))
        for role in set(self.roles) - set(get_args(Role)):
            raise unknown("role", role, get_args(Role))
        if (
            not self.classes
            or len(self.roles) != len(self.classes)
            or not all(isinstance(c, str) for c in self.classes)
        ):
            raise InputError("it needs classes, each with a name and a role")
        if not self.streams or self.streams != list(map(stream_name, self.streams)):
            raise InputError("it needs at least one stream")

    @property
    def is_outside(self) -> bool:
        return self.model.startswith(":")

    @property
    def input_layout(self) -> Layout:
        """The layout with the dimensions that the network reads."""
        return replace(self.layout, dimensions=3 if self.space == "world" else 2)

    @cached_property
    def adapter(self) -> Adapter:
        return Adapter(self.layout, self.space, self.preprocessing)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "adapter"}

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"layout": self.layout.to_dict()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "ModelSpec":
        """Without `roles`, they follow from the classes' names and from the numbers in `pair_classes`."""
        values, preprocessing = dict(saved), Preprocessing(**saved["preprocessing"])
        values.setdefault("roles", roles_of(values["classes"], set(values.pop("pair_classes", ()))))
        values["layout"], values["preprocessing"] = Layout.from_dict(saved["layout"]), preprocessing
        values["decoder"] = Decoder.usual(preprocessing.on_windows, **saved.get("decoder", {}))
        values["exposure"], values["provenance"] = Exposure(**saved["exposure"]), Provenance(**saved["provenance"])
        return cls(**values)


def roles_of(classes: list[str], pair_labels: set[int]) -> list[Role]:
    named: dict[str, Role] = {IDLE: "idle", UNKNOWN: "unknown"}
    return [
        named.get(name_key(name), "pair" if label in pair_labels else "action") for label, name in enumerate(classes)
    ]
