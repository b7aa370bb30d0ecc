"""Counting repetitions."""

from torch import Tensor, nn

from skelgcn.skeleton.layout import Layout


class Counter(nn.Module):
    def __init__(self, layout: Layout, step: float) -> None:
        super().__init__()
        self.state_size = 1

    def forward(self, pose: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return state[0].long(), state
