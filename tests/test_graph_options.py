"""ST-GCN's options on a chain of four joints, a - b - c - d with b as the centre, against values worked by hand."""

import math
from itertools import cycle

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from samples import untrained, write

from skelgcn import InputError, create_model, load


@pytest.fixture
def unit(tmp_path):
    chain = write(tmp_path / "chain.yaml", "joints: {a: b, b: null, c: b, d: c}")

    def make(**options):
        torch.manual_seed(0)
        return create_model("stgcn", layout=chain, channels=2, width=8, depth=1, **options).blocks[0].graph.double()

    return make


NEIGHBOURS = [[0, 1], [0, 1, 2], [1, 2, 3], [2, 3]]
X = torch.tensor([[1.0, -2], [0.5, 3], [-1, 1], [2, 0.25]], dtype=torch.float64)


def edges(subset):
    return {"abcd"[source] + "abcd"[target] for source, target in subset.nonzero().tolist()}


def convolve(graph):
    return graph.convolve(X[None, None], graph.fixed)[0, 0]


def mixed(graph):
    graph.conv.bias.data.normal_()
    return X @ graph.conv.weight.flatten(1).T + graph.conv.bias


def test_partitions(unit):
    loops, near = {"aa", "bb", "cc", "dd"}, {"ab", "ba", "bc", "cb", "cd", "dc"}
    assert list(map(edges, unit(partition="uniform").fixed)) == [loops | near]
    assert list(map(edges, unit(partition="distance", hops=2).fixed)) == [loops, near, {"ac", "ca", "bd", "db"}]
    assert list(map(edges, unit(partition="spatial_true").fixed)) == [loops, {"ab", "cb", "dc"}, {"ba", "bc", "cd"}]


def test_the_released_partition_cannot_tell_far_joints_apart(tmp_path):
    chain = write(tmp_path / "chain.yaml", "joints: {a: null, b: a, c: b, d: c}")
    released, true = (
        create_model("stgcn", layout=chain, partition=p).blocks[0].graph for p in ("spatial", "spatial_true")
    )
    assert (edges(released.fixed[2]), edges(true.fixed[2])) == ({"ab", "bc"}, {"ab", "bc", "cd"})


def test_random_walk_and_symmetric_normalisation(unit):
    half, third, mixed_degree = 1 / 2, 1 / 3, 1 / math.sqrt(6)
    walk = [[half, third, 0, 0], [half, third, third, 0], [0, third, third, half], [0, 0, third, half]]
    np.testing.assert_allclose(unit(partition="uniform").fixed[0], walk, atol=1e-7)
    symmetric = unit(partition="uniform", normalisation="symmetric").fixed[0]
    np.testing.assert_allclose(symmetric[:2], [[half, mixed_degree, 0, 0], [mixed_degree, third, third, 0]], atol=1e-7)


def test_chebyshev_polynomials_by_their_spectral_definition(unit):
    adjacency = np.eye(4, k=1) + np.eye(4, k=-1)
    values, vectors = np.linalg.eigh(np.eye(4) - adjacency / np.sqrt(np.outer([1, 2, 2, 1], [1, 2, 2, 1])))
    angles = np.arccos(np.clip(2 * values / values.max() - 1, -1, 1))
    expected = [vectors * np.cos(order * angles) @ vectors.T for order in range(4)]
    np.testing.assert_allclose(unit(normalisation="chebyshev", hops=3).fixed, expected, atol=1e-6)


def test_unweighted_edges_average_the_neighbours(unit):
    graph = unit(partition="uniform", edges="none")
    z = mixed(graph)
    torch.testing.assert_close(convolve(graph), torch.stack([z[own].mean(dim=0) for own in NEIGHBOURS]))


def test_a_scalar_weights_an_edge_and_a_free_graph_adds_one(unit):
    scalar, free = (unit(partition="uniform", edges=kind) for kind in ("scalar", "free"))
    scalar.importance.data[0, [1, 3], 0] = 4
    free.offset.data[0, 3, 0] = 4
    z, w = mixed(scalar), mixed(free)
    torch.testing.assert_close(convolve(scalar)[0], z[0] / 2 + 2 * z[1])
    torch.testing.assert_close(convolve(free)[0], w[0] / 2 + w[1] / 2 + 4 * w[3])


def test_channel_edges_take_a_softmax_over_neighbours(unit):
    graph = unit(partition="uniform", edges="channel")
    graph.logits.data[5, 1, 0], graph.logits.data[5, 3, 0] = math.log(3), 99
    z = mixed(graph)
    torch.testing.assert_close(convolve(graph)[0, 4:6], torch.stack([z[:2, 4].mean(), z[0, 5] / 4 + 3 * z[1, 5] / 4]))


def test_attention_is_gats(unit):
    graph = unit(partition="uniform", edges="attention")
    z, (as_source, as_target) = mixed(graph), graph.attention
    for target, own in enumerate(NEIGHBOURS):
        scores = torch.stack([F.leaky_relu(as_source @ z[source] + as_target @ z[target], 0.2) for source in own])
        torch.testing.assert_close(convolve(graph)[target], scores.softmax(dim=0) @ z[own])


def test_each_joint_has_its_own_matrix(unit):
    graph = unit(partition="uniform", edges="joint")
    expected = [X[own].mean(dim=0) @ graph.weight[target] for target, own in enumerate(NEIGHBOURS)]
    torch.testing.assert_close(convolve(graph), torch.stack(expected))


def test_drop_edge_removes_whole_edges_and_renormalises_in_training_only(unit):
    graph, seen = unit(partition="uniform", drop_edge=0.3), []
    graph.convolve = lambda x, adjacency: seen.append(adjacency[0]) or x.new_ones(1, 1, 4, 8)
    for _ in range(400):
        graph(X, None)
    graph.eval()(X, None)
    drawn = torch.stack(seen[:-1])
    assert ((drawn > 0) == (drawn.mT > 0)).all()
    assert (drawn.diagonal(dim1=1, dim2=2) > 0).all()
    torch.testing.assert_close(drawn.sum(dim=1), torch.ones(400, 4).double())
    assert (drawn.diagonal(1, 1, 2) == 0).double().mean() == pytest.approx(0.3, abs=0.04)
    assert torch.equal(seen[-1], graph.fixed[0])


def test_grouped_temporal_convolutions_keep_groups_apart():
    conv = create_model("stgcn", width=8, groups=2).blocks[0].temporal.conv
    x = torch.zeros(1, 9, 25, 8)
    x[..., :4] = 1
    assert conv(x).abs().sum(dim=(0, 1, 2)).gt(0).tolist() == [True] * 4 + [False] * 4


def test_options_that_would_be_ignored_are_refused(unit):
    with pytest.raises(InputError, match="softmax"):
        unit(edges="attention", normalisation="symmetric")
    with pytest.raises(InputError, match="take the place of the partition"):
        unit(partition="uniform", normalisation="chebyshev")
    with pytest.raises(InputError, match="has its own graph"):
        unit(propagation="gin", hops=2)


EDGES = np.eye(4, k=1) + np.eye(4, k=-1)
SMOOTHING = (EDGES + np.eye(4)) / np.sqrt(np.outer([2, 3, 3, 2], [2, 3, 3, 2]))
WITHOUT_LOOPS = EDGES / np.sqrt(np.outer([1, 2, 2, 1], [1, 2, 2, 1]))
# The Laplacian of a chain has cosines for eigenvectors.
FREQUENCIES = 1 - np.cos(np.arange(4) * np.pi / 3)
WAVES = np.sqrt([[1], [2], [2], [1]]) * np.cos(np.outer(np.arange(4), np.arange(4)) * np.pi / 3) / np.sqrt([6, 3, 3, 6])


def appnp(x, p):
    z = start = x @ p["conv.weight"]
    for _ in range(10):
        z = 0.9 * SMOOTHING @ z + 0.1 * start
    return z


def gdc(x, p):
    poisson = (math.exp(-5) * 5**k / math.factorial(k) * np.linalg.matrix_power(SMOOTHING, k) for k in range(40))
    return sum(poisson) @ x @ p["conv.weight"]


def mixhop(x, p):
    own, near, far = np.split(x @ p["conv.weight"], [3, 6], axis=1)
    return np.hstack([own, SMOOTHING @ near, SMOOTHING @ SMOOTHING @ far])


def arma(x, p):
    def stack(own):
        skip = x @ p["skip.weight"][:, own] + p["skip.bias"][own]
        first = np.maximum(WITHOUT_LOOPS @ x @ p["first.weight"][:, own] + skip, 0)
        return np.maximum(WITHOUT_LOOPS @ first @ p["second.weight"][:, own] + skip, 0)

    return (stack(slice(8)) + stack(slice(8, 16))) / 2


def gin(x, p):
    summed = (1 + p["epsilon"]) * x + [x[1], x[0] + x[2], x[1] + x[3], x[2]]
    return np.maximum(summed @ p["hidden.weight"] + p["hidden.bias"], 0) @ p["conv.weight"]


def wavelet(x, p):
    basis = WAVES * np.exp(-FREQUENCIES) @ WAVES.T
    return basis @ np.diag(p["gains"]) @ np.linalg.solve(basis, x @ p["conv.weight"])


RULES = {
    "sgc": lambda x, p: SMOOTHING @ (SMOOTHING @ x) @ p["conv.weight"],
    "sage": lambda x, p: np.hstack([x, [x[1], (x[0] + x[2]) / 2, (x[1] + x[3]) / 2, x[2]]]) @ p["conv.weight"],
    "spectral": lambda x, p: sum(
        np.outer(wave, wave) @ x @ own for wave, own in zip(WAVES.T, p["weight"], strict=True)
    ),
    **{rule.__name__: rule for rule in (appnp, gdc, mixhop, arma, gin, wavelet)},
}


@pytest.mark.parametrize("rule", RULES)
@torch.no_grad()
def test_each_propagation_rule_is_its_papers_formula(unit, rule):
    graph = unit(propagation=rule)
    drawn = {name: parameter.normal_() for name, parameter in graph.named_parameters()}
    matrices = {name: (own.flatten(1).T if own.ndim == 4 else own).numpy() for name, own in drawn.items()}
    np.testing.assert_allclose(graph.convolve(X[None, None])[0, 0], RULES[rule](X.numpy(), matrices), atol=5e-5)


def traced(connections):
    """Blocks of widths 8, 8, 8, 16 and 32, with what each was given and what it gave."""
    network = untrained(options={"width": 8, "depth": 5, "connections": connections}).networks[0]
    given, gave = [], []
    for block in network.blocks:
        block.register_forward_hook(lambda _, inputs, output: (given.append(inputs[0]), gave.append(output))[0])
    with torch.no_grad():
        features = network.features(torch.randn(2, 6, 1, 25, 3))
    return network.requires_grad_(False), given, gave, features


def test_pairnorm_centres_a_frames_joints_and_fixes_their_distances():
    network, given, *_ = traced("pairnorm")
    normed, plain = (own(given[1], None)[1, 4] for own in (network.blocks[1].graph, network.blocks[1].graph.graph))
    centred = plain - plain.mean(dim=0)
    torch.testing.assert_close(normed, math.sqrt(25) * centred / centred.norm(), atol=1e-4, rtol=0)
    assert torch.cdist(normed, normed).square().mean() == pytest.approx(2, rel=1e-3)


def test_jumping_knowledge_classifies_from_every_block():
    _, _, gave, features = traced("jknet")
    torch.testing.assert_close(features, torch.cat([output.mean(dim=(1, 2)) for output in gave], dim=1))


def test_gcnii_adds_a_tenth_of_the_stages_first_output():
    network, _, gave, _ = traced("gcnii")
    block = network.blocks[2]
    mixed = 0.9 * block.graph.graph(gave[1], None) + 0.1 * gave[0]
    torch.testing.assert_close(gave[2], (block.temporal(mixed, None) + gave[1]).relu())


def test_dense_blocks_read_their_whole_stage():
    _, given, gave, _ = traced("dense")
    for index, sources in ((1, gave[:1]), (2, gave[:2]), (3, gave[:3]), (4, gave[3:4])):
        assert torch.equal(given[index], torch.cat(sources, dim=-1))


@pytest.mark.parametrize(
    ("propagation", "connections"), list(zip(RULES, cycle(["pairnorm", "jknet", "gcnii", "dense"]), strict=False))
)
def test_these_options_learn_in_bf16_and_survive_a_checkpoint(tmp_path, propagation, connections):
    checkpoint = untrained(options={"depth": 4, "propagation": propagation, "connections": connections})
    network, x = checkpoint.networks[0], torch.randn(3, 3, 7, 25, 2)
    x[1:, ..., 1] = 0
    with torch.autocast("cpu", torch.bfloat16):
        network.train()(x).square().sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())
    checkpoint.save(tmp_path / "model.safetensors")
    torch.testing.assert_close(load(tmp_path / "model.safetensors").model(x), network.eval()(x))
