"""MS-G3D (Liu, Zhang, Chen, Wang and Ouyang 2020), as released."""

import torch
from einops import rearrange
from torch import Tensor, nn

from skelgcn.models.blocks import Conv, MultiBranch, Norm, shortcut
from skelgcn.models.network import Network
from skelgcn.models.options import Count, Share, Width
from skelgcn.ops.graph import graph_conv
from skelgcn.ops.temporal import frame_windows
from skelgcn.skeleton.adjacency import multi_scale_graph
from skelgcn.skeleton.layout import Layout


class MultiScaleGraph(nn.Module):
    fixed: Tensor

    def __init__(self, inputs: int, outputs: int, layout: Layout, scales: int, window: int = 1) -> None:
        super().__init__()
        fixed = torch.from_numpy(multi_scale_graph(layout.parents, scales, window))
        self.register_buffer("fixed", fixed, persistent=False)
        self.offset = nn.Parameter(torch.empty_like(fixed).uniform_(-1e-6, 1e-6))
        self.conv = Conv(scales * inputs, outputs)
        self.norm = Norm(outputs)

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        adjacency = (self.fixed + self.offset).transpose(1, 2)  # The authors' rows are targets.
        weight = rearrange(self.conv.weight, "d (k c) 1 1 -> k d c", k=len(adjacency))
        return self.norm(graph_conv(x, adjacency, weight, self.conv.bias), copies, relu=True)


class WindowGraph(nn.Module):
    """G3D: one graph over the joints of several frames."""

    def __init__(self, widths: tuple[int, int, int], stride: int, layout: Layout, scales: int, size: int) -> None:
        super().__init__()
        inputs, hidden, outputs = widths
        self.size, self.stride = size, stride
        self.graph = MultiScaleGraph(inputs, hidden, layout, scales, size)
        self.collapse = Conv(hidden, outputs, size)
        self.norm = Norm(outputs)

    def forward(self, x: Tensor, copies: Tensor | None, residual: Tensor, relu: bool) -> Tensor:
        y = self.graph(frame_windows(x, self.size, self.stride), copies)
        windows = rearrange(y, "b t (j v) c -> (b t) c j v", j=self.size)
        collapsed = nn.functional.conv2d(windows, self.collapse.weight, self.collapse.bias)
        y = collapsed.permute(0, 2, 3, 1).reshape(residual.shape)
        return self.norm(y, copies, residual, relu)


class ResidualBranches(MultiBranch):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, stride)
        self.residual = shortcut(inputs, outputs, stride)

    def forward(self, x: Tensor, copies: Tensor | None, relu: bool = True) -> Tensor:  # type: ignore[override]
        return super().forward(x, copies, self.residual(x, copies), relu)


class Stage(nn.Module):
    def __init__(self, widths: tuple[int, int, int], stride: int, layout: Layout) -> None:
        super().__init__()
        inputs, hidden, outputs = widths
        # The authors' scales for Kinetics' skeleton, and for NTU's.
        joint_scales, window_scales = (8, 8) if layout.dimensions == 2 else (13, 6)
        self.graph = MultiScaleGraph(inputs, hidden, layout, joint_scales)
        self.first = ResidualBranches(hidden, outputs, stride)
        self.second = ResidualBranches(outputs, outputs)
        self.windows = nn.ModuleList(WindowGraph(widths, stride, layout, window_scales, n) for n in (3, 5))
        self.last = ResidualBranches(outputs, outputs)

    def forward(self, x: Tensor, copies: Tensor | None) -> Tensor:
        total = self.second(self.first(self.graph(x, copies), copies), copies, relu=False)
        total = self.windows[0](x, copies, total, relu=False)
        return self.last(self.windows[1](x, copies, total, relu=True), copies)


class MSG3D(Network):
    def __init__(
        self,
        layout: Layout,
        classes: int,
        channels: int,
        people: int,
        *,
        width: Width = 96,
        depth: Count = 3,
        dropout: Share = 0.0,
    ) -> None:
        stages = [Stage((channels, width, width), 1, layout)]
        for index in range(1, depth):
            growth = 2 if index < 3 else 1
            stages.append(Stage((width, width, growth * width), growth, layout))
            width *= growth
        super().__init__(layout, classes, channels, people, stages, width, dropout)


NETWORK = MSG3D
