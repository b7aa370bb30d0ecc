"""Other papers' rules for passing features between joints, each in place of ST-GCN's graph convolution."""

from typing import Literal

import torch
from torch import Tensor, nn

from skelgcn.models.blocks import Conv, Norm
from skelgcn.models.edges import normalise
from skelgcn.ops.graph import aggregate

Propagation = Literal["partitioned", "sgc", "appnp", "gdc", "mixhop", "arma", "sage", "gin", "wavelet", "spectral"]


class Rule(nn.Module):
    """ReLU(BN(rule(x))). Unless it says otherwise, a rule is one linear layer on its `filters`' outputs."""

    fixed: Tensor

    def __init__(self, inputs: int, outputs: int, neighbours: Tensor) -> None:
        """`neighbours` is (joints, joints) of 0 and 1, with the self-loops."""
        super().__init__()
        loops = torch.eye(len(neighbours))
        filters = self.filters(loops, neighbours - loops, _symmetric(neighbours))
        # Saved, because the eigenvectors of a skeleton with equal limbs differ from machine to machine.
        self.register_buffer("fixed", torch.stack(filters))
        self.norm = Norm(outputs)
        self.add_parameters(inputs, outputs)

    def filters(self, loops: Tensor, edges: Tensor, smoothing: Tensor) -> list[Tensor]:
        """[source, target] matrices. `smoothing` is Kipf and Welling's."""
        raise NotImplementedError

    def add_parameters(self, inputs: int, outputs: int) -> None:
        self.conv = Conv(len(self.fixed) * inputs, outputs, bias=False)

    def convolve(self, x: Tensor) -> Tensor:
        return self.conv(aggregate(x, self.fixed))

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        return self.norm(self.convolve(x), copies, relu=True)


def _symmetric(edges: Tensor) -> Tensor:
    return normalise(edges[None], "symmetric")[0]


class SGC(Rule):
    """Wu et al. 2019: two steps of smoothing with nothing between them."""

    def filters(self, loops: Tensor, edges: Tensor, smoothing: Tensor) -> list[Tensor]:
        return [smoothing @ smoothing]


class APPNP(Rule):
    """Gasteiger et al. 2019: ten steps of personalised PageRank, which returns to its start one time in ten."""

    def filters(self, loops: Tensor, edges: Tensor, smoothing: Tensor) -> list[Tensor]:
        spread = loops
        for _ in range(10):
            spread = 0.9 * smoothing @ spread + 0.1 * loops
        return [spread]


class GDC(Rule):
    """Gasteiger et al. 2019: the heat kernel at time 5. A skeleton is too small to need it made sparse."""

    def filters(self, loops: Tensor, edges: Tensor, smoothing: Tensor) -> list[Tensor]:
        return [torch.matrix_exp(5 * (smoothing - loops))]


class MixHop(Rule):
    """Abu-El-Haija et al. 2019: a third of the channels each from 0, 1 and 2 steps of smoothing."""

    def filters(self, loops: Tensor, edges: Tensor, smoothing: Tensor) -> list[Tensor]:
        return [loops, smoothing, smoothing @ smoothing]

    def add_parameters(self, inputs: int, outputs: int) -> None:
        self.conv = Conv(inputs, outputs, bias=False)

    def convolve(self, x: Tensor) -> Tensor:
        parts = self.conv(x).chunk(3, dim=-1)
        return torch.cat([aggregate(part, own[None]) for part, own in zip(parts, self.fixed, strict=True)], dim=-1)


class ARMA(Rule):
    """Bianchi et al. 2021: the mean of two stacks, each of two steps that also read the input."""

    def filters(self, loops: Tensor, edges: Tensor, smoothing: Tensor) -> list[Tensor]:
        return [_symmetric(edges)]

    def add_parameters(self, inputs: int, outputs: int) -> None:
        self.first, self.skip = Conv(inputs, 2 * outputs, bias=False), Conv(inputs, 2 * outputs)
        self.second = Conv(2 * outputs, 2 * outputs, groups=2, bias=False)

    def convolve(self, x: Tensor) -> Tensor:
        skip = self.skip(x)
        for step in (self.first, self.second):
            x = (step(aggregate(x, self.fixed)) + skip).relu()
        return x.unflatten(-1, (2, -1)).mean(dim=-2)


class SAGE(Rule):
    """Hamilton et al. 2017: a joint's own features beside the mean of its neighbours'."""

    def filters(self, loops: Tensor, edges: Tensor, smoothing: Tensor) -> list[Tensor]:
        return [loops, edges / edges.sum(dim=0).clamp(min=1)]


class GIN(Rule):
    """Xu et al. 2019: two layers on the sum of the neighbours and the joint itself, whose weight is learnt."""

    def filters(self, loops: Tensor, edges: Tensor, smoothing: Tensor) -> list[Tensor]:
        return [loops + edges]

    def add_parameters(self, inputs: int, outputs: int) -> None:
        self.epsilon = nn.Parameter(torch.zeros(1))
        self.hidden, self.conv = Conv(inputs, outputs), Conv(outputs, outputs, bias=False)

    def convolve(self, x: Tensor) -> Tensor:
        return self.conv(self.hidden(aggregate(x, self.fixed) + self.epsilon * x).relu())


class Wavelet(Rule):
    """Xu et al. 2019: a learnt weight for each joint's heat wavelet, at scale 1."""

    def filters(self, loops: Tensor, edges: Tensor, smoothing: Tensor) -> list[Tensor]:
        return [torch.matrix_exp(sign * (loops - _symmetric(edges))) for sign in (1, -1)]

    def add_parameters(self, inputs: int, outputs: int) -> None:
        self.gains = nn.Parameter(torch.empty(self.fixed.shape[1]).uniform_(0.9, 1.1))
        self.conv = Conv(inputs, outputs, bias=False)

    def convolve(self, x: Tensor) -> Tensor:
        return self.conv(aggregate(x, (self.fixed[0] * self.gains @ self.fixed[1])[None]))


class Spectral(Rule):
    """Bruna et al. 2014: a weight matrix for each eigenvector of the Laplacian."""

    def filters(self, loops: Tensor, edges: Tensor, smoothing: Tensor) -> list[Tensor]:
        return [torch.linalg.eigh(loops - _symmetric(edges)).eigenvectors]

    def add_parameters(self, inputs: int, outputs: int) -> None:
        self.weight = nn.Parameter(0.02 * torch.randn(self.fixed.shape[1], inputs, outputs))

    def convolve(self, x: Tensor) -> Tensor:
        filtered = torch.einsum("btfc,fcd->btfd", aggregate(x, self.fixed), self.weight)
        return aggregate(filtered, self.fixed.transpose(1, 2))


RULES: dict[str, type[Rule]] = {
    rule.__name__.lower(): rule for rule in (SGC, APPNP, GDC, MixHop, ARMA, SAGE, GIN, Wavelet, Spectral)
}
