"""Throughput, batch-1 latency, peak memory and time to the first step, for our models and for any outside one.

Ours is timed through the real training, evaluation and scoring code, preprocessing included. An outside model is
timed on tensors that are already on the device. Each row is measured in a process of its own.

    python benchmarks/speed.py --models stgcn --peer stgcn=my_module:make_model

`make_model()` returns an nn.Module from (N, 3, T, 25, 2) to 60 logits, and `my_module` is on PYTHONPATH. OpenVINO is
used if it is installed. It reports usage unless you have run `opt_in_out --opt_out`.
"""

import argparse
import io
import multiprocessing
import pkgutil
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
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
from skelgcn.inference.compiled import import_onnxruntime
from skelgcn.inference.recognizer import Recognizer
from skelgcn.models.compilation import fast_path
from skelgcn.process import keep_freed_memory
from skelgcn.runtime import Runtime
from skelgcn.training.config import make_config
from skelgcn.training.set_up import divide, set_up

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
    "bf16": {"precision": "bf16"},
    "filled": {},
    "graphs": {"cuda_graphs": True},
    "kernels": {"cuda_graphs": True, "kernels": True},
    "kernels-filled": {"cuda_graphs": True, "kernels": True},
}
PEERS = ("eager-fp32", "eager-bf16", "compiled-fp32", "compiled-bf16", "compiled-graphs-bf16")
EXPORTED = ("onnxruntime-fp32", "openvino-fp32", "openvino-bf16")
ON_A_GPU = [name for name in (*OURS, *PEERS) if name not in ("bf16", "compiled-fp32")]
ON_A_CPU = ["fp32", "bf16", *PEERS[:4], *(EXPORTED if find_spec("openvino") else EXPORTED[:1])]
SMALL_FRAMES = 24
_SETTLING_CALLS = 8  # In which a recognizer tries each of its routes.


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

    def seconds(self, work: Callable[[], object], repeats: int = 1, warms_up: bool = True) -> float:
        """The median."""
        if warms_up:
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
        """For one clip of one person."""
        with torch.inference_mode():
            return 1000 * self.seconds(work, repeats=9)


def time_ours(job: Job) -> Row:
    keep_freed_memory()  # As the commands do.
    count, on_gpu = job.batch * job.steps, job.device.type == "cuda"
    recipe = {"streams": ["joint"], "batch_size": job.batch, "device": str(job.device), "compile": on_gpu}
    recipe |= {"network": {"dropout": 0}, "preprocessing": {"samples": 1}, **OURS[job.variant]}
    name = "recipes/small" if job.frames == SMALL_FRAMES else f"ntu60/{job.model}-paper"
    config = make_config(merge(read_config(name), recipe, {"model": job.model, "min_epoch_clips": 0}))
    with TemporaryDirectory() as folder:
        store = write_generated_store(Path(folder), count, 1 if "filled" in job.variant else TWO_PERSON_SHARE)
        split, marks = get_split(store, "all"), [job.clock()]
        trainer = set_up(config, store, split, divide(config, store, split))
        with fast_path(trainer.model.networks, trainer.hardware):
            for epoch in range(3 if on_gpu else 1):  # On a GPU every body count must have been met, and captured.
                trainer.train_epoch(epoch, lambda _: marks.append(job.clock()))
        timed = job.steps if on_gpu else job.steps - 1
        row = {"train, clips/s": timed * job.batch / (marks[-1] - marks[-1 - timed]), "train, GiB": job.peak_gib()}
        hardware = choose_hardware(config.part(Runtime))  # Then as in a long job, which is compiled.
        hardware = replace(hardware, may_compile=True, compile=on_gpu or not hardware.bf16)
        recognizer = Recognizer(trainer.model.eval(), hardware if not on_gpu else Hardware(job.device))
        clips = [store.poses(index) for index in range(count)]
        if on_gpu:
            split = replace(split, test=split.train)
            row["eval, clips/s"] = count / job.seconds(lambda: evaluate(recognizer.ensemble, store, split, hardware))
        else:
            for _ in range(_SETTLING_CALLS):
                recognizer.probabilities(clips[:2])
                recognizer.predict(clips[0])
            row["eval, clips/s"] = count / job.seconds(lambda: recognizer.probabilities(clips))
    return row | {
        "latency, ms": job.latency_ms(lambda: recognizer.predict(clips[0])),
        "first step, s": marks[1] - marks[0],
    }


def time_peer(job: Job) -> Row:
    keep_freed_memory()  # Ours has this help, so the peer gets it too.
    torch.backends.cudnn.benchmark = True
    started = job.clock()
    module = pkgutil.resolve_name(str(job.peer))().to(job.device)
    x, alone = job.clips(job.batch, TWO_PERSON_SHARE), job.clips(1, share=0)
    mode = "reduce-overhead" if "graphs" in job.variant else None
    model: Any = torch.compile(module, mode=mode) if job.variant.startswith("compiled") else module
    optimiser = torch.optim.SGD(module.parameters(), 0.01, momentum=0.9, nesterov=True, weight_decay=1e-4)

    def forward(clips: Tensor) -> Tensor:
        with torch.autocast(job.device.type, torch.bfloat16, enabled=job.variant.endswith("bf16")):
            return model(clips)

    def step() -> None:
        optimiser.zero_grad()
        F.cross_entropy(forward(x), torch.arange(job.batch, device=job.device) % 60).backward()
        optimiser.step()

    row, repeats = {}, min(job.steps - 1, 8)
    if job.device.type == "cuda" or job.variant.startswith("eager"):  # On a CPU, compiling only slows training.
        step()
        row = {"first step, s": job.clock() - started}
        row |= {
            "train, clips/s": job.batch / job.seconds(step, repeats, job.device.type == "cuda"),
            "train, GiB": job.peak_gib(),
        }
    module.eval()
    one, many = (
        exported(module, own, job.variant) if job.variant in EXPORTED else partial(forward, own) for own in (alone, x)
    )
    with torch.no_grad():
        return row | {"eval, clips/s": job.batch / job.seconds(many, repeats), "latency, ms": job.latency_ms(one)}


def exported(module: torch.nn.Module, x: Tensor, variant: str) -> Callable[[], object]:
    file = io.BytesIO()
    torch.onnx.export(module, (x,), file, input_names=["x"], dynamo=False)  # type: ignore[arg-type]
    if variant.startswith("onnxruntime"):
        return partial(import_onnxruntime().InferenceSession(file.getvalue()).run, None, {"x": x.numpy()})
    import openvino

    core, precision = openvino.Core(), {"INFERENCE_PRECISION_HINT": "bf16" if variant.endswith("bf16") else "f32"}
    return partial(core.compile_model(core.read_model(file.getvalue()), "CPU", precision), x.numpy())


def against_the_best(rows: list[Row]) -> list[Row]:
    """For each model and precision, how many times as fast ours is as the peer's fastest set-up for each job."""
    ratios = []
    for ours in (row for row in rows if row["code"] in ("ours, fp32", "ours, bf16") and "failed" not in row):
        precision = ours["code"][-4:]
        peers = [r for r in rows if r is not ours and r["model"] == ours["model"] and r["code"].endswith(precision)]
        ratio = {"model": ours["model"], "precision": precision}
        for figure, power in (("train, clips/s", 1), ("eval, clips/s", 1), ("latency, ms", -1)):
            if theirs := [peer[figure] ** power for peer in peers if figure in peer]:
                ratio[figure.partition(",")[0]] = ours[figure] ** power / max(theirs)
        ratios.append(ratio)
    return ratios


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
    parser.add_argument(
        "--variants", nargs="+", choices=[*OURS, *PEERS, *EXPORTED], help="'filled' has two people in every clip"
    )
    parser.add_argument("--small", action="store_true", help="the small-data recipe: 32 clips of 24 frames")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--batch", type=int, help="the default is 64 or 32 on a GPU, and 6 on a CPU")
    parser.add_argument("--steps", type=int, help="the default is 60 on a GPU, and 3 on a CPU")
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    device = choose_hardware(Runtime(device=arguments.device)).device
    on_gpu, peers = device.type == "cuda", dict(peer.split("=") for peer in arguments.peer)
    rows = []
    for model in arguments.models:
        batch, frames = (32, SMALL_FRAMES) if arguments.small else BATCH_AND_FRAMES[model]
        batch = arguments.batch or (batch if on_gpu or arguments.small else 6)
        size = (batch, frames, arguments.steps or (60 if on_gpu else 3))
        for variant in arguments.variants or (ON_A_GPU if on_gpu else ON_A_CPU):
            if variant in OURS or model in peers:
                rows.append(measure(Job(model, variant, device, *size, None if variant in OURS else peers[model])))
    print(torch.cuda.get_device_name(device) if on_gpu else f"{torch.get_num_threads()} threads", torch.__version__)
    show(rows, arguments.json)
    print()
    show(against_the_best(rows))


if __name__ == "__main__":
    main()
