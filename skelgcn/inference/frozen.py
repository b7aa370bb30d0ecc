"""A network whose weights stay as they are, so that the features of an empty person are constants."""

import torch
from torch import Tensor, nn

from skelgcn.inference.compiled import Compiled, Outlook
from skelgcn.models.network import Network

_POSITIONS_AT_ONCE = 16_000  # Frames times joints. More falls out of the cache and is slower.
_SECONDS_TO_COMPILE_A_MODULE = 0.01


class _Blocks(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, bodies: Tensor) -> Tensor:
        size = max(_POSITIONS_AT_ONCE // int(bodies.shape[1] * bodies.shape[2]), 1)
        return torch.cat([self.network.describe(bodies[at : at + size]) for at in range(0, len(bodies), size)])


class Frozen:
    """For inputs of one length, on a CPU."""

    def __init__(self, network: Network, outlook: Outlook) -> None:
        cost = 0.5 + _SECONDS_TO_COMPILE_A_MODULE * len(list(network.modules()))
        self._network, self.describe = network, Compiled(_Blocks(network).eval(), outlook, cost, by_rows=True)
        self._empty: dict[int, Tensor] = {}

    def logits(self, poses: Tensor) -> Tensor:
        is_real = poses.abs().amax(dim=(1, 3, 4)).ne(0).flatten().tolist()
        bodies, people = self._network.bodies(poses), poses.shape[2]
        for body in (body for body, real in enumerate(is_real) if not real and body % people not in self._empty):
            self._empty[body % people] = self.describe(bodies[body : body + 1])[0]
        real_ones = iter(self.describe(bodies if all(is_real) else bodies[is_real]) if any(is_real) else ())
        features = [next(real_ones) if real else self._empty[body % people] for body, real in enumerate(is_real)]
        return self._network.classify(torch.stack(features).unflatten(0, (-1, people)).mean(dim=1))
