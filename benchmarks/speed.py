"""Throughput, batch-1 latency, peak memory and time to the first step, for our models and for any outside one.

Ours is timed through the real training, evaluation and scoring code, preprocessing included. An outside model is
timed on tensors that are already on the device. Each row is measured in a process of its own.

    python benchmarks/speed.py --models stgcn --peer stgcn=my_module:make_model

`make_model()` returns an nn.Module from (N, 3, T, 25, 2) to 60 logits, and `my_module` is on PYTHONPATH.
"""

import argparse
import multiprocessing
import pkgutil
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import torch.nn.functional as F
from generated import TWO_PERSON_SHARE, has_two_people, write_generated_store
from tables import Row, show
from torch import Tensor

from skelgcn.config_files import merge, read_config
from skelgcn.data.splits import get_split
from skelgcn.devices import Hardware, choose_hardware
from skelgcn.evaluation.evaluate import evaluate
from skelgcn.inference.checkpoint import Ensemble
from skelgcn.inference.scoring import Scorer
from skelgcn.models.compilation import fast_path
from skelgcn.process import keep_freed_memory
from skelgcn.runtime import Runtime
from skelgcn.training.config import make_config
from skelgcn.training.set_up import divide, set_up
from skelgcn.transforms.batches import pad_batch
from skelgcn.transforms.takes import whole_clip

BATCH_AND_FRAMES = {
    "stgcn": (64, 300),
    "agcn": (64, 300),
    "shiftgcn": (64, 300),
    "msg3d": (32, 300),
    "ctrgcn": (64, 64),
    "stgcnpp": (64, 100),
}
OURS: dict[str, dict[str, Any]] = {
    "default": {},
    "fp32": {"precision": "fp32"},
    "filled": {},
    "graphs": {"cuda_graphs": True},
    "kernels": {"cuda_graphs": True, "kernels": True},
    "kernels-filled": {"cuda_graphs": True, "kernels": True},
}
PEERS = ("released", "bf16", "compiled", "compiled-graphs")
ON_A_CPU = ("default", "fp32", "filled", "released", "bf16")


@dataclass(frozen=True)
class Job:
    model: str
    variant: str
    device: torch.device
    batch: int
    frames: int
    steps: int
    peer: str | None

    def clock(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    def seconds(self, work: Callable[[], object], repeats: int = 1) -> float:
        """The median, after a run to warm up."""
        work()
        marks = [self.clock()]
        for _ in range(repeats):
            work()
            marks.append(self.clock())
        return statistics.median(after - before for before, after in pairwise(marks))

    def peak_gib(self) -> float:
        if self.device.type == "cuda":
            return torch.cuda.max_memory_allocated() / 2**30
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)

    def clips(self, count: int, share: float) -> Tensor:
        x = torch.randn(count, 3, self.frames, 25, 2, device=self.device)
        x[[not has_two_people(index, share) for index in range(count)], ..., 1] = 0
        return x

    def latency_ms(self, work: Callable[[], object]) -> float:
        """For one clip of one person, in fp32, without compilation."""
        with torch.inference_mode():
            return 1000 * self.seconds(work, repeats=9)


def time_ours(job: Job) -> Row:
    keep_freed_memory()  # As the commands do.
    count, compiled = job.batch * job.steps, job.device.type == "cuda"
    recipe = {"streams": ["joint"], "batch_size": job.batch, "device": str(job.device), "compile": compiled}
    recipe |= {"network": {"dropout": 0}, "preprocessing": {"samples": 1}, **OURS[job.variant]}
    config = make_config(merge(read_config(f"ntu60/{job.model}-paper"), recipe))
    with TemporaryDirectory() as folder:
        store = write_generated_store(Path(folder), count, 1 if "filled" in job.variant else TWO_PERSON_SHARE)
        split, marks = get_split(store, "all"), [job.clock()]
        trainer = set_up(config, store, split, divide(config, store, split))
        with fast_path(trainer.model.networks, trainer.hardware):
            trainer.train_epoch(0, lambda _: marks.append(job.clock()))
            if compiled:  # Every body count must have been met, and captured.
                trainer.train_epoch(1, lambda _: None)
            started = job.clock()
            trainer.train_epoch(2, lambda _: None)
            row = {"train, clips/s": count / (job.clock() - started), "train, GiB": job.peak_gib()}
        hardware = choose_hardware(config.part(Runtime))
        ensemble, split = Ensemble([trainer.model.eval()]), replace(split, test=split.train)
        row["eval, clips/s"] = count / job.seconds(lambda: evaluate(ensemble, store, split, hardware))
        alone = store.poses(0)
    scorer = Scorer(ensemble, Hardware(job.device))
    batch = pad_batch([whole_clip(alone.only(0), ensemble.spec.adapter)], job.device)
    return row | {"latency, ms": job.latency_ms(lambda: scorer.logits([batch])), "first step, s": marks[1] - marks[0]}


def time_peer(job: Job) -> Row:
    keep_freed_memory()  # Ours has this help, so the peer gets it too.
    torch.backends.cudnn.benchmark = True
    started = job.clock()
    module = pkgutil.resolve_name(str(job.peer))().to(job.device)
    mode = "reduce-overhead" if job.variant.endswith("graphs") else None
    model: Any = torch.compile(module, mode=mode) if job.variant.startswith("compiled") else module
    optimiser = torch.optim.SGD(module.parameters(), 0.01, momentum=0.9, nesterov=True, weight_decay=1e-4)
    x, labels = job.clips(job.batch, TWO_PERSON_SHARE), torch.arange(job.batch, device=job.device) % 60

    def forward() -> Tensor:
        with torch.autocast(job.device.type, torch.bfloat16, enabled=job.variant != "released"):
            return model(x)

    def step() -> None:
        optimiser.zero_grad()
        F.cross_entropy(forward(), labels).backward()
        optimiser.step()

    step()
    first_step = job.clock() - started
    repeats = min(job.steps // 2, 8)
    row = {"train, clips/s": job.batch / job.seconds(step, repeats), "train, GiB": job.peak_gib()}
    module.eval()
    with torch.no_grad():
        row["eval, clips/s"] = job.batch / job.seconds(forward, repeats)
    alone = job.clips(1, share=0)
    return row | {"latency, ms": job.latency_ms(lambda: module(alone)), "first step, s": first_step}


def measure(job: Job) -> Row:
    name = {"model": job.model, "code": f"{'peer' if job.peer else 'ours'}, {job.variant}"}
    print(*name.values(), file=sys.stderr)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return name | process.submit(time_peer if job.peer else time_ours, job).result()
        except Exception as error:  # Some peers crash when compiled. The other rows still count.
            return name | {"failed": " ".join(repr(error).split())[:200]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", nargs="+", default=list(BATCH_AND_FRAMES), choices=BATCH_AND_FRAMES)
    parser.add_argument("--peer", action="append", default=[], metavar="MODEL=MODULE:FUNCTION")
    parser.add_argument("--variants", nargs="+", choices=[*OURS, *PEERS], help="'filled' has two people in every clip")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--batch", type=int, help="the default is 64 or 32 on a GPU, and 11 on a CPU")
    parser.add_argument("--steps", type=int, help="the default is 60 on a GPU, and 2 on a CPU")
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    device = choose_hardware(Runtime(device=arguments.device)).device
    on_gpu, peers = device.type == "cuda", dict(peer.split("=") for peer in arguments.peer)
    rows = []
    for model in arguments.models:
        batch, frames = BATCH_AND_FRAMES[model]
        size = (arguments.batch or (batch if on_gpu else 11), frames, arguments.steps or (60 if on_gpu else 2))
        for variant in arguments.variants or ([*OURS, *PEERS] if on_gpu else ON_A_CPU):
            if variant in OURS or model in peers:
                rows.append(measure(Job(model, variant, device, *size, None if variant in OURS else peers[model])))
    print(torch.cuda.get_device_name(device) if on_gpu else f"{torch.get_num_threads()} threads", torch.__version__)
    show(rows, arguments.json)


if __name__ == "__main__":
    main()
