"""Every model through the same commands."""

import json

import numpy as np
import onnxruntime
import pytest
import torch
from conftest import cli
from samples import LEARN, TINY, body, untrained, write_motions

import skelgcn
from skelgcn.config_files import read_config
from skelgcn.inference.checkpoint import Ensemble
from skelgcn.plugins import MODELS
from skelgcn.transforms.clips import Clips


def session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def as_clips(poses):
    return Clips(torch.from_numpy(poses), torch.from_numpy(poses.any(axis=-1, keepdims=True)).float())


@pytest.mark.parametrize("model", MODELS.names)
def test_train_evaluate_predict_and_export(tmp_path, model):
    folder = write_motions(tmp_path / "raw", takes=3)
    data = ("--data", folder, "--layout", "portable17")
    recipe = (*LEARN, "--optimiser.pretrain_epochs", 1, "--preprocessing.people", 2)
    recipe += ("--augmentation.rotation", 0, 0.2, 0)
    recipe += ("--network.horizon", 2, "--network.link_frames", 3) if model == "asgcn" else ()
    checkpoint = cli(
        "train", *data, *TINY, *recipe, "--model", model, "--split", "person:cy", "--out", tmp_path / "run"
    ).json["checkpoint"]
    scores = cli("eval", checkpoint, *data, "--samples", 2).json
    assert (scores["clips"], scores["top1"]) == (6, 1)
    clip = folder / "squat" / "cy" / "0.npy"
    prediction = cli("predict", clip, "--layout", "portable17", "--checkpoint", checkpoint).json
    assert prediction["label"] == "squat"

    assert cli("export", checkpoint, "--out", tmp_path / "model.onnx").json["difference"] < 1e-4
    poses = np.zeros((1, 60, 2, 17, 3), np.float32)
    poses[0, :, 0] = np.load(clip)
    (logits,) = session(tmp_path / "model.onnx").run(None, {"poses": poses})
    with torch.no_grad():
        np.testing.assert_allclose(logits, skelgcn.load(checkpoint).ensemble(as_clips(poses)), atol=1e-4, rtol=0)
    assert torch.tensor(logits).softmax(dim=1).max().item() == pytest.approx(prediction["top"][0]["score"], abs=1e-4)


@pytest.mark.parametrize(
    ("config", "layout"),
    [
        ("ntu60/agcn-paper", "ntu25"),
        ("ntu60/ctrgcn-paper", "ntu25"),
        ("recipes/pyskl", "ntu25"),
        ("kinetics/stgcn-paper", "openpose18"),
    ],
)
def test_fused_checkpoints_export_with_the_authors_preprocessing(tmp_path, config, layout):
    recipe = read_config(config)["preprocessing"] | {"frames": 20}
    recipe["samples"] = min(recipe.get("samples", 1), 2)
    members = [
        untrained(layout=layout, streams=[stream], options={"depth": 1}, **recipe)
        for stream in ("joint", "bone_motion")
    ]
    for index, member in enumerate(members):
        member.save(tmp_path / f"{index}.safetensors")
    assert (
        cli("export", tmp_path / "0.safetensors", tmp_path / "1.safetensors", "--out", tmp_path / "both.onnx").code == 0
    )
    runtime = session(tmp_path / "both.onnx")
    metadata = {key: json.loads(value) for key, value in runtime.get_modelmeta().custom_metadata_map.items()}
    assert (metadata["streams"], metadata["classes"][3]) == (["joint", "bone_motion"], "class 3")
    assert metadata["preprocessing"]["normalisation"] == recipe["normalisation"]
    assert b"skelgcn/" not in (tmp_path / "both.onnx").read_bytes()
    for clips, frames in ((1, 1), (5, 13), (2, 700)):
        poses = np.stack(
            [
                np.stack([body(frames, seed + person, joints=len(members[0].spec.layout)) for person in (0, 9)], 1)
                for seed in range(clips)
            ]
        )
        with torch.no_grad():
            expected = Ensemble(members)(as_clips(poses))
        np.testing.assert_allclose(runtime.run(None, {"poses": poses})[0], expected, atol=1e-4, rtol=0)
