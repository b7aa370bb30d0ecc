"""What release 0.1.0 wrote still opens, whole, and gives the scores that it gave then."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import cli

import skelgcn
from skelgcn.data.store import Store

EXPECTED = json.loads((Path(__file__).with_name("released") / "0.1.0" / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED["stores"])
def test_stores_hold_what_they_held(released, name):
    store, expected = Store(released / "stores" / name), EXPECTED["stores"][name]
    assert (store.layout.name, store.names, store.persons) == (
        expected["layout"],
        expected["names"],
        expected["people"],
    )
    assert ([store.classes[label] for label in store.labels], store.splits) == (expected["labels"], expected["splits"])
    sequences = [store.sequence(index) for index in range(len(store))]
    assert [(len(sequence), sequence.fps) for sequence in sequences] == list(
        zip(expected["frames"], expected["fps"], strict=True)
    )
    np.testing.assert_allclose([np.abs(s.poses).sum(dtype=float) for s in sequences], expected["sums"], rtol=1e-6)


@pytest.mark.parametrize("pair", EXPECTED["scores"])
def test_checkpoints_give_the_scores_that_they_gave(released, pair):
    checkpoint, store = pair.split(" on ")
    recognizer = skelgcn.load(released / "checkpoints" / f"{checkpoint}.safetensors")
    found = dict(recognizer.predict_all(released / "stores" / store))
    assert found.keys() == EXPECTED["scores"][pair].keys()
    for name, expected in EXPECTED["scores"][pair].items():
        assert found[name].label == expected["label"], name
        assert {c.label: c.score for c in found[name].top} == pytest.approx(expected["top"], abs=1e-4), name


def test_an_unfinished_run_ends_as_it_would_have(released, monkeypatch):
    monkeypatch.chdir(released)
    assert "Resuming after epoch 2" in cli("train", "--resume", "--out", "unfinished").err
    losses = [json.loads(line)["loss"] for line in Path("unfinished/history.jsonl").read_text().splitlines()]
    assert losses == pytest.approx(EXPECTED["losses"], abs=1e-3)


def test_a_released_config_repeats_its_run_and_a_released_model_fine_tunes(released, monkeypatch):
    monkeypatch.chdir(released)
    again = skelgcn.train("unfinished/config.yaml", out="again")
    assert [record["loss"] for record in again.history] == pytest.approx(EXPECTED["losses"], abs=1e-3)
    tuned = skelgcn.train(init="checkpoints/window.safetensors", data="stores/landmarks", split="all", epochs=1)
    assert skelgcn.load(tuned.checkpoint).classes == ["squat", "wave", "idle", "unknown"]
