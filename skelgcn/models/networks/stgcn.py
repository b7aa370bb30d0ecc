"""ST-GCN (Yan, Xiong and Lin 2018), as released."""

from skelgcn.errors import InputError
from skelgcn.models.blocks import Conv, ConvNorm, initialise_small_normal, residual_block
from skelgcn.models.edges import EDGES, Edges, GraphOptions, Normalisation, Partition
from skelgcn.models.network import Network, trunk
from skelgcn.models.options import Count, Share, Width
from skelgcn.skeleton.layout import Layout


class STGCN(Network):
    normalises_each_person = False
    drops_out_in_blocks = True

    def __init__(
        self,
        layout: Layout,
        classes: int,
        channels: int,
        people: int,
        *,
        width: Width = 64,
        depth: Count = 10,
        dropout: Share = 0.0,
        groups: Count = 1,
        partition: Partition = "spatial",
        hops: Count = 1,
        normalisation: Normalisation = "random_walk",
        edges: Edges = "scalar",
        drop_edge: Share = 0.0,
        toolbox_graph: bool = False,
    ) -> None:
        if width % groups:
            raise InputError("network.groups must divide network.width.")
        options = GraphOptions(partition, hops, normalisation, edges, drop_edge)
        subsets = options.subsets(layout.toolbox_parents if toolbox_graph else layout.parents)
        shapes = trunk(channels, width, depth)
        blocks = [
            residual_block(
                shape,
                EDGES[edges](shape.inputs, shape.outputs, subsets, options),
                ConvNorm(
                    Conv(shape.outputs, shape.outputs, 9, shape.stride, groups=groups),
                    dropout=0 if shape.first else dropout,
                ),
            )
            for shape in shapes
        ]
        super().__init__(layout, classes, channels, people, blocks, shapes[-1].outputs, dropout)
        initialise_small_normal(self)


NETWORK = STGCN
