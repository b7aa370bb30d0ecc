"""ST-GCN (Yan, Xiong and Lin 2018), as released."""

from torch import Tensor

from skelgcn.errors import InputError
from skelgcn.models.blocks import Conv, ConvNorm, initialise_small_normal, residual_block
from skelgcn.models.connections import CONNECTIONS, Connections
from skelgcn.models.edges import EDGES, Edges, GraphOptions, Normalisation, Partition
from skelgcn.models.network import Network, trunk
from skelgcn.models.options import Count, Share, Width
from skelgcn.models.propagation import RULES, Propagation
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
        propagation: Propagation = "partitioned",
        connections: Connections = "residual",
        toolbox_graph: bool = False,
    ) -> None:
        if width % groups:
            raise InputError("network.groups must divide network.width.")
        options = GraphOptions(partition, hops, normalisation, edges, drop_edge)
        if propagation in RULES and options != GraphOptions():
            raise InputError(f"'{propagation}' has its own graph, so leave the options of the partitioned one unset.")
        subsets = options.subsets(layout.toolbox_parents if toolbox_graph else layout.parents)
        self.chain = CONNECTIONS[connections](trunk(channels, width, depth))
        blocks = []
        for shape in self.chain.shapes:
            graph = (
                RULES[propagation](shape.inputs, shape.outputs, subsets.sum(dim=0))
                if propagation in RULES
                else EDGES[edges](shape.inputs, shape.outputs, subsets, options)
            )
            conv = Conv(shape.outputs, shape.outputs, 9, shape.stride, groups=groups)
            temporal = ConvNorm(conv, dropout=0 if shape.first else dropout)
            blocks.append(residual_block(shape, self.chain.graph_unit(graph), temporal))
        super().__init__(layout, classes, channels, people, blocks, self.chain.features, dropout)
        initialise_small_normal(self)

    def encode(self, bodies: Tensor, copies: Tensor | None) -> Tensor:
        return self.chain.encode(self.blocks, bodies, copies)


NETWORK = STGCN
