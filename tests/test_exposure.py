"""No score flatters: it is on recordings that the weights have not met, or it says otherwise."""

import json
import random
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from conftest import cli
from samples import TINY, body, keypoint_table, untrained, write, write_motions, write_ntu

import skelgcn
from skelgcn.data.exposure import Exposure
from skelgcn.data.splits import get_split
from skelgcn.formats.benchmarks import BENCHMARKS
from skelgcn.inference.checkpoint import Checkpoint
from skelgcn.inference.spec import Provenance
from skelgcn.skeleton import synthetic
from skelgcn.training import run as run_module
from skelgcn.training.trainer import Trainer

PEOPLE = ("ann", "bo", "cy", "di")
PORTABLE = ("--layout", "portable17")


def train(data, out, *flags):
    return cli("train", "--data", data, "--out", out, "--device", "cpu", *TINY, "--epochs", 1, *flags)


@pytest.fixture(scope="module")
def motions(tmp_path_factory):
    return write_motions(tmp_path_factory.mktemp("motions"))


def test_after_a_split_by_person_the_official_split_is_not_scored_as_if_it_were_fair(data, tmp_path):
    with zipfile.ZipFile(data / "nw-ucla.zip") as whole, zipfile.ZipFile(tmp_path / "ucla.zip", "w") as part:
        for name in whole.namelist()[::37]:
            part.writestr(name, whole.read(name))
    store = skelgcn.prepare(tmp_path / "ucla.zip", tmp_path / "store").store
    trained = train(store.folder, tmp_path / "run", "--split", "person").json
    default = cli("eval", tmp_path / "run", "--data", store.folder).json
    assert (default["split"], default["clips"], default["caveat"]) == (trained["split"], trained["clips"], None)
    official = get_split(store, "ucla").test
    met = np.intersect1d(official, get_split(store, "person").train)
    asked = cli("eval", tmp_path / "run", "--data", store.folder, "--split", "ucla", "--report", tmp_path).json
    assert f"{len(met)} of these {len(official)} clips were used in training" in asked["caveat"]
    assert asked["caveat"] in (tmp_path / "report.html").read_text("utf-8")


def test_other_flags_and_another_format_do_not_make_a_recording_new(tmp_path):
    for seed, (label, person) in enumerate((label, person) for label in "ab" for person in PEOPLE):
        pixels = 200 * body(20, seed, 0.02, joints=17)[..., :2] + 240
        (tmp_path / "arrays" / label / person).mkdir(parents=True)
        np.save(tmp_path / "arrays" / label / person / "0.npy", pixels)
        write(tmp_path / "tables" / label / f"{seed}.csv", keypoint_table(pixels.round(), "coco17", "xy"))
    train(tmp_path / "arrays", tmp_path / "run", "--layout", "coco17", "--split", "person:di")
    for folder, *flags in (("arrays", "--size", 640, 480), ("arrays", "--fps", 25), ("tables",)):
        result = cli("eval", tmp_path / "run", "--data", tmp_path / folder, "--layout", "coco17", *flags).json
        assert (result["clips"], result["caveat"]) == (2, None)


def test_imported_weights_have_met_their_protocols_training_side(tmp_path):
    names = ["C001P001R001A001", "C001P003R001A001", "C002P001R001A002", "C002P003R001A002"]
    for seed, name in enumerate([*(f"S001{name}" for name in names), "S018C001P041R001A061"]):
        write_ntu(tmp_path / "ntu", name, seed=seed)
    for split in ("ntu60-xsub", "ntu60-xview"):
        checkpoint = untrained(classes=BENCHMARKS["ntu60"].classes)
        provenance = Provenance(dataset="ntu60", split=split)
        checkpoint.spec = replace(checkpoint.spec, exposure=Exposure(splits=[("ntu60", split)]), provenance=provenance)
        checkpoint.save(tmp_path / split)

    def caveat(weights, *flags):
        return cli("eval", tmp_path / weights, "--data", tmp_path / "ntu", *flags).json["caveat"]

    assert "1 of these 2 clips were used in training" in caveat("ntu60-xsub", "--split", "ntu60-xview")
    assert "1 of the 1 test people were met" in caveat("ntu60-xview", "--split", "ntu60-xsub")
    assert "training" not in caveat("ntu60-xsub") + caveat("ntu60-xview"), "cross-view shares its people by design"


def test_an_official_split_keeps_its_own_copies_and_says_so(tmp_path):
    for name, seed in {"P001R001A001": 0, "P001R001A002": 1, "P003R001A001": 0, "P003R001A002": 2}.items():
        write_ntu(tmp_path / "ntu", f"S001C001{name}", seed=seed)
    result = train(tmp_path / "ntu", tmp_path / "run").json
    assert result["clips"] == 2 and "1 of these 2 clips are copies of training clips" in result["caveat"]


@pytest.mark.parametrize("flag", ["--init", "--teachers"])
def test_people_are_inherited(motions, tmp_path, flag):
    train(motions, tmp_path / "first", *PORTABLE, "--split", "person:ann")
    same = train(motions, tmp_path / "same", *PORTABLE, "--split", "person:cy", flag, tmp_path / "first").json
    assert "4 of these 4 clips were used in training" in same["caveat"]
    for path in shutil.copytree(motions, tmp_path / "later").rglob("*.npy"):
        np.save(path, np.load(path)[::-2])
    later = train(tmp_path / "later", tmp_path / "run", *PORTABLE, "--split", "person:cy", flag, tmp_path / "first")
    assert later.json["caveat"] == "1 of the 1 test people were met in training: cy"
    assert json.loads((tmp_path / "run" / "run.json").read_text())["test"]["caveat"] == later.json["caveat"]


def test_a_resumed_run_remembers_what_a_replaced_teacher_had_met(motions, tmp_path):
    train(motions, tmp_path / "teacher", *PORTABLE, "--split", "all")
    train(motions, tmp_path / "run", *PORTABLE, "--split", "person:cy", "--teachers", tmp_path / "teacher")
    train(motions, tmp_path / "teacher", *PORTABLE, "--split", "person:cy", "--overwrite")
    assert "4 of these 4 clips" in cli("train", "--resume", "--epochs", 2, "--out", tmp_path / "run").json["caveat"]


def write_sides(path, motions, **sides):
    files = sorted(file.relative_to(motions) for file in motions.rglob("*.npy"))
    rows = [f"{file.as_posix()},{file.parts[0]},{sides[file.parts[1]]}" for file in files]
    return write(path, "\n".join(["file,label,split", *rows]))


def test_val_rows_are_the_validation_side_and_swapped_sides_do_not_resume(motions, tmp_path):
    labels = write_sides(tmp_path / "labels.csv", motions, ann="train", bo="val", cy="test")
    outcome = train(motions, tmp_path / "run", *PORTABLE, "--labels", labels)
    assert outcome.json["clips"] == 4 and "4 train, 4 validation, 4 test" in outcome.err
    assert "validation_top1" in (tmp_path / "run" / "history.jsonl").read_text()
    write_sides(labels, motions, ann="test", bo="val", cy="train")
    assert "other data, labels or sides" in cli("train", "--resume", "--epochs", 2, "--out", tmp_path / "run").error


def test_the_default_side_of_data_that_has_sides(motions, tmp_path):
    labels = write_sides(tmp_path / "labels.csv", motions, ann="train", bo="train", cy="test")
    store = skelgcn.prepare(
        motions, tmp_path / "store", skelgcn.ReadOptions(layout="portable17", labels=str(labels))
    ).store
    checkpoint = untrained(layout="portable17", classes=store.classes)
    for met, clips in ((0, 4), (3, 9)):
        exposure = Exposure.of(store, np.arange(met))
        checkpoint.spec = replace(checkpoint.spec, exposure=exposure, provenance=Provenance(split="all"))
        checkpoint.save(tmp_path / "model")
        assert len(skelgcn.evaluate(tmp_path / "model", store.folder)) == clips


def test_a_live_model_is_scored_as_it_predicts(motions, tmp_path):
    checkpoint = untrained(layout="portable17", classes=["wave", "squat", "a", "b"], sampling="window", people=1)
    head = checkpoint.networks[0].head
    head.weight.data.zero_()
    head.bias.data = head.bias.new_tensor([0.5, 0, 0, 0])  # 'wave' leads, with a score of 0.35.
    for threshold, expected in ((0.6, 0), (0.3, 0.5)):
        checkpoint.spec = replace(checkpoint.spec, decoder=replace(checkpoint.spec.decoder, threshold=threshold))
        checkpoint.save(tmp_path / "model")
        answers = cli("predict", motions, *PORTABLE, "--checkpoint", tmp_path / "model").json
        right = np.mean([answer["name"].startswith(answer["label"]) for answer in answers])
        assert cli("eval", tmp_path / "model", "--data", motions, *PORTABLE).json["top1"] == right == expected


def test_the_threshold_is_set_on_training_recordings_that_have_not_been_learnt_yet(motions, tmp_path, monkeypatch):
    step, choose, learnt, seen = Trainer.step, run_module.choose_threshold, set(), {}

    def noting_step(self, positions, *arguments):
        learnt.update(self.examples.recordings[positions].tolist())
        return step(self, positions, *arguments)

    def noting_choice(checkpoint, store, held_out, hardware):
        seen.update(held_out=set(held_out.test.tolist()), before=set(learnt), train=get_split(store, "person:cy").train)
        return choose(checkpoint, store, held_out, hardware)

    monkeypatch.setattr(Trainer, "step", noting_step)
    monkeypatch.setattr(run_module, "choose_threshold", noting_choice)
    # With so much smoothing, no score comes near the usual threshold.
    flags = ("--preprocessing.sampling", "window", "--loss.label_smoothing", 0.9, "--loss.mixup", 0, "--epochs", 3)
    flags += ("--min_epoch_clips", 200, "--batch_size", 8, "--optimiser.rate", 0.03, "--optimiser.warm_up", 0)
    result = train(motions, tmp_path / "run", *PORTABLE, "--split", "person:cy", *flags).json
    assert len(seen["held_out"]) == 4 and seen["held_out"].isdisjoint(seen["before"])
    assert seen["held_out"] | seen["before"] == set(seen["train"].tolist()) == learnt
    assert Checkpoint.load(result["checkpoint"]).spec.decoder.threshold < 0.6 and result["top1"] >= 0.75


def write_copies(folder, draw):
    """Some of a fixed pool of recordings, some twice, in a drawn form. Gives the (seed, person) behind each file."""
    origins, as_tables, scale = {}, draw.random() < 0.5, draw.choice([1, 1000])
    for number, person in enumerate(PEOPLE):
        for label in (0, 1):
            for copy, take in enumerate(draw.choices(range(4), k=draw.randint(1, 2))):
                seed = 100 * number + 10 * label + take
                points = scale * synthetic.generate(("wave", "squat")[label], seed, seconds=0.4).coordinates[:, 0]
                name = f"c{label}/{person}/{copy}.{'csv' if as_tables else 'npy'}"
                write(folder / name, keypoint_table(points.round(4), "portable17") if as_tables else b"")
                if not as_tables:
                    np.save(folder / name, points.astype(draw.choice([np.float32, np.float64])))
                origins[name] = (seed, person)
    return origins


@pytest.mark.parametrize("seed", range(6))
def test_no_overlap_comes_without_a_caveat(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(Trainer, "train_epoch", lambda *_: {"loss": 1.0})
    draw, met = random.Random(seed), {}

    def draw_data(name):
        origins = write_copies(tmp_path / name, draw)
        options = skelgcn.ReadOptions(layout="portable17", fps=draw.choice([None, 15, 60]))
        return skelgcn.prepare(tmp_path / name, tmp_path / f"{name}.store", options).store, origins

    def draw_split():
        return draw.choice(["random", "person", "all", f"person:{draw.choice(PEOPLE)}"])

    def check(evaluation, origins, known):
        scored, caveat = [origins[name] for name in evaluation.names], evaluation.caveat or ""
        overlap = sum(origin in known for origin in scored)
        assert (f"{overlap} of these {len(scored)} clips were used" in caveat) == bool(overlap), caveat
        if evaluation.split.startswith("person:"):
            shared = {person for _, person in scored} & {person for _, person in known}
            assert ("people were met" in caveat) == bool(shared), caveat
        return overlap

    for number in range(3):
        (store, origins), split, out = draw_data(f"data{number}"), draw_split(), tmp_path / f"run{number}"
        init, teachers = draw.choice([None, *met]), draw.sample(list(met), draw.randint(0, len(met)))
        settings = {"network": {"width": 12, "depth": 1}, "preprocessing": {"frames": 4}, "device": "cpu", "epochs": 1}
        run = skelgcn.train(data=store.folder, split=split, init=init, teachers=teachers, out=out, **settings)
        own = {origins[store.names[index]] for index in get_split(store, split).train}
        met[out] = own.union(*(met[parent] for parent in (init, *teachers) if parent))
        if run.evaluation:
            check(run.evaluation, origins, met[out])

    for number in range(4):
        (store, origins), fused = draw_data(f"test{number}"), draw.sample(list(met), draw.randint(1, 2))
        known = set().union(*(met[run] for run in fused))
        check(skelgcn.evaluate(fused, store.folder, draw_split()), origins, known)
        if set(origins.values()) <= known:
            assert "trained on every recording" in cli("eval", *fused, "--data", store.folder).error
        else:
            assert not check(skelgcn.evaluate(fused, store.folder), origins, known)
