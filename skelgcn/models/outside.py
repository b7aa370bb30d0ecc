"""A user's own network. A checkpoint never runs code, so whoever loads it names that code again."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from einops import rearrange
from torch import Tensor, nn

from skelgcn.errors import InputError
from skelgcn.models.bodies import BodyPlan
from skelgcn.models.network import Classifier


def find_code(name: str) -> Any:
    """What FILE.py:Name or module:Name stands for."""
    place, _, attribute = name.rpartition(":")
    if place.endswith(".py"):
        if not Path(place).is_file():
            raise InputError(f"{place} does not exist. Give FILE.py:Name or module:Name.")
        spec = spec_from_file_location(f"_skelgcn_outside_{Path(place).stem}", place)
        assert spec and spec.loader
        module = sys.modules[spec.name] = module_from_spec(spec)
        sys.path.insert(0, str(Path(place).resolve().parent))  # It may import the files beside it, as a script can.
        try:
            spec.loader.exec_module(module)
        except SyntaxError as error:
            raise InputError(f"{error.filename}, line {error.lineno}: this is not valid Python.") from error
        except ModuleNotFoundError as error:
            raise InputError(f"{place} imports '{error.name}', which is not there. Install it.") from error
        finally:
            sys.path.pop(0)
    else:
        sys.path.append("")  # An installed command does not look in the current folder.
        try:
            module = import_module(place)
        except ModuleNotFoundError as error:
            raise InputError(f"{name}: there is no module '{error.name}'. Install it, or give FILE.py:Name.") from None
        finally:
            sys.path.pop()
    if not hasattr(module, attribute):
        raise InputError(f"{place} has nothing named '{attribute}'.")
    return getattr(module, attribute)


class Outside(Classifier):
    """Any module from (N, C, T, V, M) to logits."""

    def __init__(self, module: nn.Module, classes: int) -> None:
        super().__init__()
        self.module, self._classes = module, classes

    def forward(self, x: Tensor) -> Tensor:
        return self.module(x)

    def logits(self, poses: Tensor, plan: BodyPlan | None = None) -> Tensor:
        logits = self.module(rearrange(poses, "n t m v c -> n c t v m").contiguous())
        if not isinstance(logits, Tensor) or logits.shape[1:] != (self._classes,):
            gave = tuple(logits.shape) if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
            raise InputError(f"{type(self.module).__name__} must give (N, {self._classes}) logits, and it gave {gave}.")
        return logits.float()

    def features(self, poses: Tensor, plan: BodyPlan | None = None) -> Tensor:
        """What its last layer is given."""
        inputs: list[Tensor] = []
        layers = (layer for layer in self.module.modules() if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d))
        hooks = [layer.register_forward_pre_hook(lambda _, given: inputs.append(given[0])) for layer in layers]
        try:
            logits = self.logits(poses)
        finally:
            for hook in hooks:
                hook.remove()
        return (inputs[-1] if inputs else logits).reshape(len(poses), -1).float()
