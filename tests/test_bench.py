"""`compare`, and a split as a PyTorch dataset."""

import csv
import json
import pickle
import statistics
from pathlib import Path

import pytest
import torch
from conftest import cli
from samples import TINY, write, write_motions
from torch.utils.data import DataLoader

import skelgcn
from skelgcn.data.splits import get_split
from skelgcn.data.store import Store


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    raw = write_motions(folder / "raw", classes=("wave", "squat", "kick"))
    return skelgcn.prepare(raw, folder / "store", skelgcn.ReadOptions(layout="portable17")).store.folder


def test_compare_averages_folds_and_seeds_and_trains_nothing_twice(store, tmp_path, monkeypatch):
    flags = ("--data", store, *TINY, "--epochs", 1, "--seeds", 2, "--folds", "person", "--out", tmp_path)
    rows = cli("compare", "--models", "stgcn", "stgcn --network.edges none", *flags).json
    for row in rows:
        assert [(t["seed"], t["split"]) for t in row["trials"]] == [
            (seed, f"person:{name}") for seed in (0, 1) for name in ("ann", "bo", "cy")
        ]
        scores = [cli("eval", t["checkpoint"], "--data", store).json["top1"] for t in row["trials"]]
        by_seed = [statistics.fmean(scores[:3]), statistics.fmean(scores[3:])]
        assert (row["mean"], row["deviation"]) == pytest.approx((statistics.fmean(scores), statistics.stdev(scores)))
        assert (row["runs"], row["top1_by_seed"]) == (6, pytest.approx(by_seed))
    assert [skelgcn.load(row["trials"][0]["checkpoint"]).spec.options.get("edges") for row in rows][1] == "none"
    assert json.loads((tmp_path / "comparison.json").read_text()) == rows
    with (tmp_path / "comparison.csv").open(encoding="utf-8-sig") as file:
        assert [line["Top-1, %"] for line in csv.DictReader(file)] == [f"{100 * row['mean']:.2f}" for row in rows]
    assert f"| stgcn | 6 | {100 * rows[0]['mean']:.2f} |" in (tmp_path / "comparison.md").read_text()

    monkeypatch.setattr("skelgcn.training.trainer.Trainer.step", lambda *_: pytest.fail("it trained again"))
    assert cli("compare", "--models", "stgcn", *flags).json == rows[:1]
    assert "cannot resume" in cli("compare", "--models", "stgcn", *flags, "--batch_size", 3).error


def test_folds_of_a_split_never_touch_its_test_side(store, tmp_path):
    flags = ("--data", store, *TINY, "--epochs", 1, "--seeds", 1, "--split", "person:cy", "--out", tmp_path)
    (row,) = cli("compare", "--models", "stgcn", "--folds", 2, *flags).json
    assert (row["model"], row["runs"]) == ("stgcn", 2)
    opened = Store(store)
    for trial, people in zip(row["trials"], (["bo", "ann"], ["ann", "bo"]), strict=True):
        split = get_split(opened, trial["split"])
        assert [{opened.performers[i] for i in side} for side in (split.train, split.test)] == [{n} for n in people]
        assert cli("eval", trial["checkpoint"], "--data", store).json["top1"] == trial["top1"]
    assert "2 people make from 2 to 2 folds" in cli("compare", "--models", "stgcn", "--folds", 3, *flags).error


def test_folds_without_people_test_each_recording_once_and_each_class_evenly(store, tmp_path):
    for path in (store.parent / "raw").glob("*/*/*"):
        write(tmp_path / "flat" / path.parts[-3] / f"{path.parts[-2]}-{path.name}", path.read_bytes())
    flat = skelgcn.prepare(tmp_path / "flat", tmp_path / "store", skelgcn.ReadOptions(layout="portable17")).store
    tests = [get_split(flat, f"fold:{number}/3").test.tolist() for number in (1, 2, 3)]
    assert sorted(index for side in tests for index in side) == list(range(18))
    assert [sorted(flat.labels[side]) for side in tests] == [[0, 0, 1, 1, 2, 2]] * 3


def test_compare_leaves_a_users_table_alone(store, tmp_path):
    write(tmp_path / "comparison.csv", "mine")
    assert (
        "comparison.csv already exists" in cli("compare", "--models", "stgcn", "--data", store, "--out", tmp_path).error
    )
    assert (tmp_path / "comparison.csv").read_text() == "mine"


def test_the_test_side_is_what_a_trained_model_is_scored_on(store, tmp_path):
    settings = {"split": "person:cy", "streams": ["bone"], "preprocessing": {"frames": 8}}
    run = skelgcn.train(data=store, out=tmp_path, epochs=1, min_epoch_clips=0, network={"depth": 1}, **settings)
    clips, recognizer = skelgcn.dataset(store, "test", **settings), skelgcn.load(run.checkpoint)
    x, labels = next(iter(DataLoader(clips, batch_size=len(clips))))
    assert [clips.classes[label] for label in labels] == [Path(name).parts[0] for name in clips.names]
    predictions = dict(recognizer.predict_all(store))
    best = recognizer.model(x).softmax(dim=1).max(dim=1)
    assert best.indices.tolist() == [predictions[name].top[0].index for name in clips.names]
    assert best.values.tolist() == pytest.approx([predictions[name].top[0].score for name in clips.names], abs=1e-5)


def test_the_training_side_is_augmented_from_torchs_seed_and_survives_pickling(store):
    clips = skelgcn.dataset(store.parent / "raw", layout="portable17", split="person:cy")
    assert {Path(name).parts[1] for name in clips.names} == {"ann", "bo"} and len(list(clips)) == 12
    draws = []
    for seed, own in ((0, clips), (0, pickle.loads(pickle.dumps(clips))), (1, clips)):
        torch.manual_seed(seed)
        draws.append(own[3][0])
    assert torch.equal(draws[0], draws[1]) and not torch.allclose(draws[0], draws[2], atol=0.01)
