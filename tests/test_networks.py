"""Properties that every network must have."""

import copy
import shutil

import numpy as np
import pytest
import torch
from conftest import need
from reference_weights import relative_error
from samples import body, untrained, write

from skelgcn import InputError, Recognizer, create_model
from skelgcn.devices import Hardware
from skelgcn.inference.checkpoint import Ensemble
from skelgcn.inference.scoring import Scorer
from skelgcn.models.bodies import plan_bodies
from skelgcn.models.compilation import fast_path
from skelgcn.ops.norm import NormState, batch_norm, reference_batch_norm
from skelgcn.ops.shift import joint_shift, reference_temporal_shift, temporal_shift
from skelgcn.plugins import MODELS
from skelgcn.skeleton.layout import get_layout
from skelgcn.transforms.batches import Batch
from skelgcn.transforms.clips import Clips

every_model = pytest.mark.parametrize("model", MODELS.names)


def batch_with_empty_slots(joints=25):
    x = torch.randn(6, 3, 13, joints, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    x[1:, ..., 1] = 0
    x[[2, 4], ..., 0] = 0
    return x, x.ne(0).flatten(1, 3).any(dim=1).numpy()


def frames_first(x):
    return x.permute(0, 2, 4, 3, 1)


@pytest.mark.parametrize("multiple", [1, 5])
@pytest.mark.parametrize("model", [model for model in MODELS.names if model != "asgcn"])
def test_computing_empty_slots_once_is_the_same_function(model, multiple):
    plain = untrained(model).networks[0].double().train()
    planned = copy.deepcopy(plain)
    x, occupied = batch_with_empty_slots()
    plan = plan_bodies(occupied, multiple)
    assert len(plan.computed) == {1: 7, 5: 10}[multiple]
    expected, found = plain.logits(frames_first(x), None), planned.logits(frames_first(x), plan)
    for logits in (expected, found):
        logits.square().sum().backward()
    torch.testing.assert_close(found, expected, rtol=1e-9, atol=1e-9)
    torch.testing.assert_close(planned.state_dict(), plain.state_dict(), rtol=1e-9, atol=1e-9)
    gradients = [{name: p.grad for name, p in network.named_parameters()} for network in (planned, plain)]
    torch.testing.assert_close(*gradients, rtol=1e-7, atol=1e-9)


@every_model
@torch.no_grad()
def test_logits_follow_a_change_of_a_weights_sign(model):
    recognizer = Recognizer(untrained(model))
    network, x = recognizer.checkpoint.networks[0], batch_with_empty_slots()[0].float()
    alone = body(16)
    before = network(x), recognizer.predict(alone)
    recognizer.model.input_norm.bias.data.neg_()
    torch.testing.assert_close(network(x), network.logits(frames_first(x)), rtol=0, atol=2e-6)
    assert not torch.allclose(network(x), before[0], rtol=0, atol=2e-5)
    found, expected = (own.predict(alone).top for own in (recognizer, Recognizer(copy.deepcopy(recognizer.checkpoint))))
    assert [c.score for c in found] == pytest.approx([c.score for c in expected], abs=1e-6)
    assert found != before[1].top


@pytest.mark.parametrize("model", ["stgcn", "agcn"])
def test_the_scorer_remembers_the_right_empty_slots(model):
    checkpoint = untrained(model, people=3, normalisation="none", sampling="pad")
    scorer = Scorer(Ensemble([checkpoint]), Hardware(torch.device("cpu")))
    for filled in ([[1, 0, 0]], [[1, 1, 0], [1, 1, 1]], [[0, 1, 1], [1, 1, 0]], [[1, 0, 0], [1, 1, 0]]):
        present = torch.tensor(filled).float().view(-1, 1, 3, 1, 1).expand(-1, 16, -1, 25, -1)
        clips = Clips(torch.randn(len(filled), 16, 3, 25, 3) * present, present)
        found = scorer.logits([Batch(clips, np.array(filled, bool))])[0]
        torch.testing.assert_close(found, checkpoint(clips)[0], rtol=0, atol=1e-6)


def test_dropout_computes_every_slot():
    network, computed = create_model("stgcn", width=8, depth=2, dropout=0.5).double(), []
    network.blocks[0].register_forward_pre_hook(lambda _, inputs: computed.append(len(inputs[0])))
    network(batch_with_empty_slots()[0])
    network.eval()(batch_with_empty_slots()[0])
    assert computed == [12, 7]


@every_model
@pytest.mark.parametrize(("frames", "people", "channels"), [(1, 1, 2), (7, 3, 4), (2000, 1, 3)])
def test_any_length_layout_and_number_of_people(tmp_path, model, frames, people, channels):
    paw = write(tmp_path / "paw.yaml", "joints: {wrist: null, thumb: wrist, toe: wrist, claw: toe}")
    network = create_model(model, layout=paw, classes=3, channels=channels, people=people, width=12, depth=3)
    x = torch.randn(2, channels, frames, 4, people)
    network(x).sum().backward()
    assert network.input_norm.weight.grad.isfinite().all()
    with torch.no_grad():
        torch.testing.assert_close(network.eval()(x)[1:], network(x[1:]), rtol=1e-3, atol=1e-4)


def test_a_wrong_shape_or_option_is_explained():
    with pytest.raises(InputError, match=r"layout ntu25, not \(1, 3, 8, 17, 2\)"):
        create_model("agcn", width=8)(torch.ones(1, 3, 8, 17, 2))
    with pytest.raises(InputError, match="agcn has no option 'edges'"):
        create_model("agcn", edges="free")


def test_weighted_normalisation_equals_pytorchs_on_repeated_bodies():
    x, copies = torch.randn(3, 4, 5, 6, dtype=torch.float64), torch.tensor([1, 3, 0])
    plain = torch.nn.BatchNorm2d(6).double()
    expected = plain(x.repeat_interleave(copies, dim=0).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
    for operator in (reference_batch_norm, lambda *given: batch_norm(*given, training=True)):
        state = NormState(plain.weight, plain.bias, torch.zeros(6).double(), torch.ones(6).double())
        torch.testing.assert_close(operator(x, copies.double(), state)[:2], expected[:2])
        torch.testing.assert_close(state[2:], (plain.running_mean, plain.running_var))


@pytest.mark.parametrize(("stride", "expected"), [(1, [12.5, 25, 50, 60]), (2, [17.5, 70])])
def test_the_temporal_shift_reads_the_future_and_passes_on_a_sign(stride, expected):
    x = torch.tensor([10.0, 20, 40, 80]).view(1, 4, 1, 1) * torch.tensor([1.0, -1, 0])
    position = torch.full((3,), 0.25, requires_grad=True)
    y = temporal_shift(x, position, stride)
    y[0, 0].sum().backward()
    assert y[0, :, 0, 0].tolist() == expected
    assert position.grad.tolist() == pytest.approx([0.01, -0.01, 0.0001])


@pytest.mark.parametrize("spread", [3, 14, 40], ids=["near", "widest convolution", "gathered"])
def test_the_temporal_shift_is_numpys_interpolation(spread):
    x, position = torch.randn(2, 61, 3, 16), spread * torch.linspace(-1, 1, 16)
    found, padded = temporal_shift(x, position, 2), np.pad(x, [(0, 0), (1, 1), (0, 0), (0, 0)])
    for clip, joint, channel in np.ndindex(2, 3, 16):
        read_at = np.arange(0, 61, 2) + position[channel].item() + 0.5
        expected = np.interp(read_at, np.arange(-1, 62), padded[clip, :, joint, channel])
        np.testing.assert_allclose(found[clip, :, joint, channel], expected, atol=1e-5)
    torch.testing.assert_close(found, reference_temporal_shift(x, position + 0.5, 2))


def test_the_joint_shift_moves_each_channel_by_its_index():
    x = torch.arange(3.0).view(1, 1, 3, 1).repeat(1, 1, 1, 4)
    assert joint_shift(x, 1)[0, 0].T.tolist() == [[0, 1, 2], [1, 2, 0], [2, 0, 1], [0, 1, 2]]


def test_initial_weights_follow_the_authors():
    torch.manual_seed(0)
    layout = get_layout("ntu25")
    tip, thumb, hand = (layout.index(f"left_{joint}") for joint in ("hand_tip", "thumb", "hand"))
    stgcn, agcn, shift, ctr, plus = (
        create_model(m).blocks[9] for m in ("stgcn", "agcn", "shiftgcn", "ctrgcn", "stgcnpp")
    )
    deviations = [
        (stgcn.temporal.conv.weight, 0.02),
        (agcn.graph.weight, (2 / (3 * 256 * 256)) ** 0.5),
        (agcn.graph.embed.weight, (2 / 64) ** 0.5),
        (agcn.temporal.conv.weight, (2 / (256 * 9)) ** 0.5),
        (shift.graph.mixing, 256**-0.5),
        (ctr.graph.values.weight, (2 / 256) ** 0.5),
        (ctr.temporal.entry.conv.weight, (2 / 64) ** 0.5),
    ]
    for weight, deviation in deviations:
        assert weight.std().item() == pytest.approx(deviation, rel=0.02)
    assert [agcn.graph.norm.weight[0].item(), ctr.graph.norm.weight[0].item()] == pytest.approx([1e-6] * 2)
    assert ctr.graph.alpha == 0
    assert (ctr.graph.shared[1, thumb, tip], ctr.graph.shared[1, hand, tip]) == (1, 0)
    assert (plus.graph.adjacency[1, hand, tip], plus.graph.adjacency[2, tip, hand]) == (1, 0.5)


def test_compiled_blocks_give_the_same_gradients_for_any_body_count(triton_device):
    need(shutil.which("g++"), "needs a C++ compiler")
    plain = untrained("stgcn", options={"depth": 1}).networks[0].to(triton_device).train()
    compiled = copy.deepcopy(plain)
    x, occupied = batch_with_empty_slots()
    x, hardware = x.float().to(triton_device), Hardware(torch.empty(0, device=triton_device).device, compile=True)
    plans = [plan_bodies(occupied, multiple).to(x.device) for multiple in (1, 5)]
    with fast_path([compiled], hardware):
        for plan, stance in zip(plans, ("default", "fail_on_recompile"), strict=True):
            with torch.compiler.set_stance(stance):
                compiled.logits(frames_first(x), plan).square().sum().backward()
            plain.logits(frames_first(x), plan).square().sum().backward()
    assert "forward" not in vars(compiled.blocks[0])
    assert relative_error(compiled.blocks[0].graph.importance.grad, plain.blocks[0].graph.importance.grad) < 1e-3
    assert np.isclose(relative_error(*(n.blocks[0].graph.norm.running_var for n in (compiled, plain))), 0, atol=1e-5)
