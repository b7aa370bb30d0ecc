"""Each shortcut gives what the plain computation gives. Their timings are in benchmarks/."""

import math

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from samples import body, performance, untrained

import skelgcn
from skelgcn.data.splits import get_split
from skelgcn.devices import Hardware
from skelgcn.inference import compiled
from skelgcn.inference.checkpoint import Ensemble
from skelgcn.inference.compiled import Compiled, Outlook
from skelgcn.inference.export import export_onnx
from skelgcn.inference.recognizer import Recognizer
from skelgcn.inference.scoring import Scorer
from skelgcn.ops.spectral import spectral_conv
from skelgcn.plugins import MODELS
from skelgcn.training.config import make_config
from skelgcn.training.set_up import divide, make_examples
from skelgcn.transforms.batches import Batch
from skelgcn.transforms.clips import Clips

CPU = torch.device("cpu")


@pytest.fixture
def graphs(monkeypatch):
    """The input of each run of onnxruntime."""
    run, inputs = compiled._Graph.one, []
    monkeypatch.setattr(compiled._Graph, "one", lambda self, *x, **k: inputs.append(x[0].shape) or run(self, *x, **k))
    return inputs


@pytest.mark.parametrize(("frames", "stride"), [(75, 1), (53, 1), (3, 1), (150, 2), (101, 2)])
def test_a_spectral_convolution_is_a_convolution(frames, stride):
    torch.manual_seed(0)
    inputs = [torch.randn(shape).double().requires_grad_() for shape in ((2, frames, 3, 5), (7, 5, 9, 1), (7,))]
    x, weight, bias = inputs
    expected = F.conv2d(x.permute(0, 3, 1, 2), weight, bias, (stride, 1), (4, 0)).permute(0, 2, 3, 1)
    found, pull = spectral_conv(x, weight, bias, stride), torch.randn_like(expected)
    gradients = (torch.autograd.grad(y, inputs, pull) for y in (found, expected))
    torch.testing.assert_close((found, next(gradients)), (expected, next(gradients)), rtol=0, atol=1e-11)


@pytest.mark.parametrize("model", MODELS.names)
def test_every_network_gives_its_logits_on_onnxruntime(model, graphs):
    checkpoint = untrained(model, normalisation="none", options={"link_frames": 3} if model == "asgcn" else None)
    present = torch.tensor([[1.0, 0], [1, 1]]).view(-1, 1, 2, 1, 1).expand(-1, 16, -1, 25, -1)
    clips = Clips(torch.randn(2, 16, 2, 25, 3) * present, present)
    scorer = Scorer(Ensemble([checkpoint]), Hardware(CPU, compile=True))
    found = scorer.logits([Batch(clips, np.ones((2, 2), bool))])[0]
    assert len(graphs) == 4, "three people, and the empty one"
    torch.testing.assert_close(found, checkpoint(clips)[0], rtol=1e-5, atol=1e-5)


def test_a_compiled_scene_gives_the_answers_of_a_plain_one(graphs):
    poses = np.concatenate([performance("squat", seconds=6), performance("wave")])
    plain = skelgcn.load(compile=False).predict(poses, layout="portable17").to_dict()
    assert not graphs and plain["repetitions"] > 1
    found = skelgcn.load(compile=True).predict(poses, layout="portable17").to_dict()
    assert {len(shape) for shape in graphs} == {1, 4}, "both the decision and the networks"
    assert found["segments"] == [own | {"score": pytest.approx(own["score"], abs=1e-5)} for own in plain["segments"]]


def test_only_a_job_that_will_earn_it_back_is_compiled():
    outlook = Outlook()
    assert [outlook.pays(spent, cost=1) for spent in (2.9, 3.1)] == [False, True]
    with outlook.job("Labelling", 1000) as advance:
        advance(9)
        assert [outlook.pays(spent, cost=1) for spent in (0.1, 0.3)] == [False, True]
        with outlook.job("A part of it", 2):
            assert outlook.pays(0.3, cost=1)
        advance(980)
        assert not outlook.pays(100, cost=1)
    assert not Outlook(compile=False).pays(1e9, cost=1)


def test_a_stream_never_waits_for_a_compilation_unless_it_is_warmed_up(graphs, monkeypatch):
    monkeypatch.setattr(compiled, "_TRUSTED_SECONDS", 0)
    monkeypatch.setattr(compiled, "_SAVED_SHARE", 1e9)
    recognizer = Recognizer(untrained(options={"depth": 1}, people=1, sampling="window"))
    stream = recognizer.stream()
    for frame, pose in enumerate(body(30)):
        stream.update(frame / 30, pose)
    assert not graphs
    recognizer.warm_up()
    assert graphs


def test_a_warmed_up_stream_reads_two_people_as_a_cold_one_does(graphs):
    people = np.stack([performance("squat", rest=0.5), performance("wave", rest=0.5) + np.float32([1, 0, 0])], axis=1)
    readings = []
    for warms_up in (False, True):
        recognizer = skelgcn.load(only=["wave", "squat"])
        if warms_up:
            recognizer.warm_up()
        stream = recognizer.stream("portable17")
        readings.append(
            [r for frame, poses in enumerate(people) for r in stream.update(frame / 30, dict(enumerate(poses)))]
        )
    cold, warm = readings
    assert {len(shape) for shape in graphs} == {1, 5} and {"wave", "squat"} <= {r.label for r in cold}
    assert [(r.label, r.repetitions) for r in warm] == [(r.label, r.repetitions) for r in cold]
    assert [r.score for r in warm] == pytest.approx([r.score for r in cold], abs=1e-5)


def test_a_function_that_cannot_be_compiled_still_answers(capfd):
    function = Compiled(lambda x: torch.special.airy_ai(x), Outlook(True), 0)
    assert function(torch.zeros(1, 1)).item() == pytest.approx(3 ** (-2 / 3) / math.gamma(2 / 3))
    assert capfd.readouterr().out == ""


def test_the_exported_graph_computes_only_the_people_who_are_there(tmp_path):
    export_onnx(Ensemble([untrained(options={"depth": 1}, normalisation="none")]), tmp_path / "model.onnx")
    model = onnx.load(tmp_path / "model.onnx")
    last = [node for node in model.graph.node if node.op_type == "Conv"][-1]
    model.graph.output.append(onnx.ValueInfoProto(name=last.output[0]))
    poses = np.zeros((3, 20, 2, 25, 3), np.float32)
    poses[:, :, 0] = poses[1, :, 1] = body(20)
    assert len(onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"poses": poses})[-1]) == 4


def test_training_reads_only_evenly_spread_frames_of_a_very_long_clip(tmp_path):
    long = body(60_001)
    long[900:1000] = np.nan
    for name, poses in (("a", long), ("b", body(40, seed=1))):
        (tmp_path / "raw" / name).mkdir(parents=True)
        np.save(tmp_path / "raw" / name / "clip.npy", poses)
    store = skelgcn.prepare(tmp_path / "raw", tmp_path / "store", skelgcn.ReadOptions(layout="ntu25", up="y")).store
    config, split = make_config({"preprocessing": {"frames": 8, "people": 1}}), get_split(store, "all")
    examples = make_examples(config, store, split, divide(config, store, split), None)
    np.testing.assert_array_equal(examples.take(0).points[:, 0, :, :3], np.delete(long[::469], 2, axis=0))
    assert len(examples.take(1).points) == 40
