"""Training under torchrun. Run as a script, this file is what each rank does."""

import gc
import json
import sys

import pytest
from conftest import cli, on_two_ranks
from samples import LEARN, TINY, write_motions

import skelgcn
from skelgcn.files import bundled

CORE_MODELS = ("stgcn", "agcn", "shiftgcn", "msg3d")


def test_two_ranks_learn_and_count_each_clip_once(tmp_path):
    data = ("--data", write_motions(tmp_path / "raw", ("wave", "squat", "kick"), takes=3), "--layout", "portable17")
    flags = (*data, *TINY, *LEARN, "--micro_batch", 4, "--device", "cpu", "--json", "--out", tmp_path / "run")
    result = json.loads(on_two_ranks("-m", "skelgcn", "train", *flags))
    alone = cli("eval", result["checkpoint"], *data, "--device", "cpu").json
    assert (result["clips"], result["per_class"]) == (9, alone["per_class"])
    losses = [json.loads(line)["loss"] for line in (tmp_path / "run" / "history.jsonl").read_text().splitlines()]
    assert losses[-1] < 0.8 * losses[0]


def recipes(folder):
    return sorted(f"{folder}/{path.stem}" for path in (bundled("configs") / folder).glob("*.yaml"))


@pytest.mark.parametrize(
    ("store", "names"),
    [
        ("ntu", [*recipes("ntu60"), "ntu120/ctrgcn-paper", "recipes/fit"]),
        ("kinetics", recipes("kinetics")),
        ("ucla", recipes("ucla")),
        ("landmarks", ["videos", "keypoints", "synthetic"]),
    ],
)
def test_every_recipe_trains_on_two_ranks(released, tmp_path, store, names):
    results = json.loads(on_two_ranks(__file__, released / "stores" / store, "all", *names, cwd=tmp_path))
    assert list(results) == names
    assert all(0 < result["loss"] < 100 for result in results.values())


def test_the_main_job_on_real_clips(ntu_store, tmp_path):
    names = [f"ntu120/{model}" for model in CORE_MODELS]
    results = json.loads(on_two_ranks(__file__, ntu_store.folder, "ntu120-xsub", *names, cwd=tmp_path))
    for result in results.values():
        alone = skelgcn.evaluate(tmp_path / result["checkpoint"], ntu_store.folder)
        assert result["scores"] == [92, alone.top1, alone.top5]


def train_each(data, split, *names):
    import torch.distributed

    torch.distributed.init_process_group("gloo")
    results = {}
    for name in names:
        small = {"network": {"width": 12, "depth": 1}, "preprocessing": {"frames": 12}, "min_epoch_clips": 0}
        run = skelgcn.train(name, data=data, split=split, epochs=1, device="cpu", **small)
        scores = run.evaluation and [len(run.evaluation), run.evaluation.top1, run.evaluation.top5]
        results[name] = {"checkpoint": str(run.checkpoint), "loss": run.history[-1]["loss"], "scores": scores}
    if not torch.distributed.get_rank():
        print(json.dumps(results))
    torch.distributed.barrier()
    gc.collect()
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    train_each(*sys.argv[1:])
