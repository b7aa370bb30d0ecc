import argparse
import csv
import os
import shutil

import numpy as np
import pytest
import torch
from conftest import cli
from reference_weights import FOLDER, read_reference, reference_input, reference_weights, relative_error
from samples import write

import skelgcn
from skelgcn.data.splits import get_split


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def imported(tmp_path, weights, name, *flags):
    torch.save(weights, tmp_path / name)
    return cli("import", tmp_path / name, "--out", tmp_path / "out.safetensors", "--overwrite", *flags)


def published(name):
    reference = read_reference(name)
    weights = {key: tensor.float() for key, tensor in reference_weights(reference).items()}
    return reference, weights | {key: torch.zeros(shape) for key, shape in reference["derived"].items()}


def test_the_authors_shiftgcn_scores_as_it_does_for_them(data, ntu_store, tmp_path):
    out = tmp_path / "shift.safetensors"
    cli("import", data / "ntu120_ShiftGCN_joint_xsub.pt", "--model", "shiftgcn", "--dataset", "ntu120", "--out", out)
    result = cli("eval", out, "--data", data / "ntu.zip", "--split", "ntu120-xsub", "--precision", "fp32").json
    assert (result["clips"], result["top1"], result["top5"]) == (92, 81 / 92, 1)
    assert "official split has 50,919" in result["caveat"]

    rows = {row["clip"]: row for row in csv.DictReader((FOLDER / "shiftgcn-real-clips.csv").read_text().splitlines())}
    scored = skelgcn.load(out).scorer.score(ntu_store.poses, len(ntu_store))
    for name, logits in zip(ntu_store.names, torch.cat([batch.logits[-1] for batch in scored]), strict=True):
        classes, expected = (np.array(rows[name][f"{column}_ntu120"].split(), float) for column in ("top5", "logits"))
        np.testing.assert_allclose(logits[classes.astype(int)], expected, atol=0.01, rtol=0, err_msg=name)
    assert len(get_split(ntu_store).test) == 92


@pytest.mark.gpu
@pytest.mark.parametrize("kernels", [False, True])
def test_the_fast_path_scores_within_a_clip_of_the_authors(data, tmp_path, kernels):
    out = tmp_path / "shift.safetensors"
    cli("import", data / "ntu120_ShiftGCN_joint_xsub.pt", "--model", "shiftgcn", "--dataset", "ntu120", "--out", out)
    result = cli("eval", out, "--data", data / "ntu.zip", "--device", "cuda", "--compile", "--kernels", kernels).json
    assert abs(round(92 * result["top1"]) - 81) <= 1


@pytest.mark.parametrize(
    ("name", "normalisation", "frames"),
    [
        ("stgcn-ntu", "none", 300),
        ("stgcn-kinetics", "kinetics", 300),
        ("agcn-ntu", "agcn", 300),
        ("agcn-kinetics", "kinetics_flipped", 300),
        ("shiftgcn-ntu", "agcn", 300),
        ("msg3d-ntu", "agcn", 300),
        ("msg3d-kinetics", "kinetics_flipped", 300),
        ("ctrgcn-ntu", "centred", 64),
        ("stgcnpp-ntu", "aligned", 100),
    ],
)
def test_imports_keep_the_logits_and_record_the_preprocessing(tmp_path, name, normalisation, frames):
    (model, dataset), (reference, weights) = name.split("-"), published(name)
    weights = {f"module.{key}": tensor for key, tensor in weights.items()} | {
        "module.data_bn.num_batches_tracked": torch.tensor(9)
    }
    saved = imported(tmp_path, weights, "bone.pt", "--model", model, "--dataset", dataset.replace("ntu", "ntu60")).json
    assert (saved["streams"], saved["preprocessing"]["normalisation"], saved["preprocessing"]["frames"]) == (
        ["bone"],
        normalisation,
        frames,
    )
    with torch.no_grad():
        logits = skelgcn.load(saved["checkpoint"]).model(reference_input(reference["input_shape"]).float())
    assert relative_error(logits[:, :20], reference["eval_logits"]) < 1e-4


def test_a_toolbox_stgcn_gets_the_toolbox_graph_and_sampling(tmp_path):
    _, weights = published("stgcn-ntu")
    renames = {
        "st_gcn_networks": "backbone.gcn",
        "tcn.0": "gcn.bn",
        "tcn.2": "tcn.conv",
        "tcn.3": "tcn.bn",
        "data_bn": "backbone.data_bn",
    }
    renames |= {"residual.0": "residual.conv", "residual.1": "residual.bn", "fcn": "cls_head.fc"}
    theirs = {}
    for key, tensor in weights.items():
        for old, new in renames.items():
            key = key.replace(old, new)
        theirs[f"backbone.gcn.{key[-1]}.gcn.PA" if "importance" in key else key] = tensor
    wrapped = {"state_dict": theirs, "meta": {"log": np.arange(3), "arguments": argparse.Namespace(seed=1)}}
    saved = imported(tmp_path, wrapped, "jm.pth", "--model", "stgcn", "--dataset", "ntu60").json
    assert (saved["streams"], saved["preprocessing"]["sampling"]) == (["joint_motion"], "mmaction2")
    graph = skelgcn.load(saved["checkpoint"]).model.blocks[7].graph
    assert torch.equal(graph.importance, weights["edge_importance.7"])
    assert graph.fixed.sum(dim=0)[21, 7] > 0 == graph.fixed.sum(dim=0)[21, 22]


SHIFT = ("--model", "shiftgcn", "--dataset", "ntu60")


@pytest.fixture(scope="module")
def four_classes():
    """Shift-GCN with a head of four classes, an input, and its logits."""
    reference, weights = published("shiftgcn-ntu")
    weights |= {key: weights[key][:4] for key in ("fc.weight", "fc.bias")}
    return weights, reference_input(reference["input_shape"]).float(), np.array(reference["eval_logits"])[:, :4]


def prefixed(prefix, weights):
    return {prefix + key: tensor for key, tensor in weights.items()}


@pytest.mark.parametrize(
    ("wrap", "zipped"),
    [
        (lambda w: {"epoch": 3, "model_state_dict": w, "optimizer": {"state": {0: {"step": torch.ones(1)}}}}, True),
        (lambda w: {"state_dict": prefixed("model._orig_mod.", w), "loss": torch.ones(1)}, True),
        (lambda w: {"model_ema": {key: 0 * tensor for key, tensor in w.items()}, "run": {"gcn": w}}, True),
        (lambda w: {"net": prefixed("module.", w), "best": np.float64(0.9), "args": argparse.Namespace(a=1)}, False),
    ],
    ids=["with an optimiser", "Lightning", "beside an average", "torch 1.5"],
)
def test_weights_of_a_users_own_classes_import_from_any_wrapper(tmp_path, four_classes, wrap, zipped):
    weights, x, expected = four_classes
    torch.save(wrap(weights), tmp_path / "joint.pt", _use_new_zipfile_serialization=zipped)
    names = write(tmp_path / "names.txt", "\ufeffserve\r\nvolley\r\n\r\nlob\r\nsmash\r\n")
    saved = cli("import", tmp_path / "joint.pt", *SHIFT, "--classes", names, "--out", tmp_path / "own.safetensors").json
    assert (saved["classes"], saved["provenance"]["dataset"]) == (["serve", "volley", "lob", "smash"], "")
    with torch.no_grad():
        assert relative_error(skelgcn.load(saved["checkpoint"]).model(x), expected) < 1e-4


def test_own_classes_never_get_a_benchmarks_names(tmp_path, four_classes):
    assert imported(tmp_path, four_classes[0], "joint.pt", *SHIFT).json["classes"] == [f"class {n}" for n in range(4)]
    names = write(tmp_path / "names.txt", "serve\nvolley\n")
    assert "4 classes" in imported(tmp_path, four_classes[0], "joint.pt", *SHIFT, "--classes", names).error


def test_the_split_comes_from_the_flag_or_the_name(tmp_path):
    weights = published("shiftgcn-ntu")[1]
    for flags, split in (((), "ntu60-xsub"), (("--split", "ntu60-xview"), "ntu60-xview")):
        assert imported(tmp_path, weights, "joint_xsub.pt", *SHIFT, *flags).json["provenance"]["split"] == split


def test_neither_an_input_nor_an_existing_file_is_replaced(tmp_path, four_classes):
    weights, kept = tmp_path / "joint.pt", write(tmp_path / "kept.safetensors", "a\nb\nc\nd")
    torch.save(four_classes[0], weights)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "--overwrite" in cli("import", weights, *SHIFT, "--out", kept).error
    for out in (weights, kept):
        assert "is an input" in cli("import", weights, *SHIFT, "--classes", kept, "--out", out, "--overwrite").error
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("saved", [[1, 2], {"epoch": 3}, torch.nn.Linear(2, 2)], ids=["list", "numbers", "module"])
def test_a_file_without_a_state_dict_is_explained(tmp_path, saved):
    assert "state_dict()" in imported(tmp_path, saved, "joint.pt", *SHIFT).error


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [
        ("weights.pt", ("--model", "agcn", "--dataset", "ntu60"), "Pass --stream"),
        ("joint.pt", ("--model", "stgcn", "--dataset", "ntu60"), "not stgcn weights"),
        ("joint.pt", ("--model", "agcn", "--dataset", "ntu120"), "120 classes"),
        ("joint.pt", ("--model", "agcn", "--dataset", "ntu60", "--origin", "mmaction2"), "not the published network"),
    ],
)
def test_wrong_weights_are_explained(tmp_path, name, flags, cause):
    assert cause in imported(tmp_path, published("agcn-ntu")[1], name, *flags).error


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pickle_in_weights_cannot_run_code(tmp_path, zipped):
    saved = {"state_dict": {"fc.weight": torch.ones(1)}, "hook": MakesFolder(tmp_path / "ran")}
    torch.save(saved, tmp_path / "joint.pt", _use_new_zipfile_serialization=zipped)
    outcome = cli("import", tmp_path / "joint.pt", "--model", "agcn", "--dataset", "ntu60", "--out", tmp_path / "out")
    assert "could run code" in outcome.error
    assert not (tmp_path / "ran").exists()


def test_named_weights_come_from_the_cache_with_their_licence(data, unzipped, tmp_path, monkeypatch):
    monkeypatch.setenv("SKELGCN_CACHE", str(tmp_path))
    clip = next(unzipped("ntu").rglob("S001C001P001R001A001.skeleton"))
    for name, file in (("ntu60", "ntu"), ("ntu120", "ntu120")):
        shutil.copy(data / f"{file}_ShiftGCN_joint_xsub.pt", tmp_path)
        outcome = cli("predict", clip, "--checkpoint", f"shiftgcn-{name}")
        assert outcome.json["label"] == "drink water"
        assert "non-commercial" in outcome.err
