"""Train and score the rows of a table in docs/results.md, on NW-UCLA.

    python benchmarks/accuracy.py TABLE --data nw-ucla.zip [--full] [-- more flags for train]

Finished runs in --out are reused, and broken ones resumed. Every score is that of the last weights.
"""

import argparse
import json
import statistics
import subprocess
import sys
import timeit
from pathlib import Path

import torch
from tables import Row, show
from torch.utils.flop_counter import FlopCounterMode

import skelgcn
from skelgcn.models.connections import CONNECTIONS
from skelgcn.models.propagation import RULES
from skelgcn.transforms.recipe import stream_parts

_TWO = "--streams joint bone"
_FOUR = f"{_TWO} joint_motion bone_motion"
_SMALL = "--network.width 32 --network.depth 6 --epochs 30"
_OPTIONS = {
    "as released": "",
    "uniform partition": "--network.partition uniform",
    "distance partition, 2 hops": "--network.partition distance --network.hops 2",
    "spatial partition, true distance": "--network.partition spatial_true",
    "symmetric normalisation": "--network.normalisation symmetric",
    "Chebyshev, order 2": "--network.normalisation chebyshev --network.hops 2",
    **{f"edges: {kind}": f"--network.edges {kind}" for kind in ("none", "channel", "attention", "joint", "free")},
    "DropEdge 0.1": "--network.drop_edge 0.1",
    **{rule: f"--network.propagation {rule}" for rule in RULES},
    **{kind: f"--network.connections {kind}" for kind in CONNECTIONS if kind != "residual"},
}
_SEEDS = range(3)

# Each row is the arguments of `skelgcn train`. What follows a bar makes it small enough for a CPU.
TABLES = {
    "models": {
        "stgcn": f"ucla/stgcn {_FOUR} | --network.width 32",
        "agcn": f"ucla/agcn {_FOUR} | --network.width 32 {_TWO}",
        "shiftgcn": f"ucla/shiftgcn {_FOUR} | --network.width 32",
        "msg3d": f"ucla/msg3d {_FOUR} | --network.width 48 --streams joint",
        "ctrgcn": f"ucla/ctrgcn {_FOUR} | --network.width 32 --streams joint",
        "stgcnpp": f"ucla/stgcnpp {_FOUR} | --network.width 32 --streams joint",
    },
    "headline": {f"best, seed {seed}": f"ucla/best --seed {seed}" for seed in _SEEDS},
    "designs": {
        **{f"stgcn, {name}": f"ucla/stgcn {flags} | {_SMALL}" for name, flags in _OPTIONS.items()},
        **{model: f"ucla/{model} | {_SMALL}" for model in ("pbgcn", "asgcn", "dgnn", "hybridnet")},
    },
    "distillation": {
        "teacher": f"ucla/stgcn {_FOUR} | --network.width 32",
        **{f"alone, seed {seed}": f"ucla/student --seed {seed}" for seed in _SEEDS},
        **{f"taught, seed {seed}": f"ucla/student --seed {seed} --teachers TEACHER" for seed in _SEEDS},
    },
    "precision": {
        f"{name}, seed {seed}": f"ucla/stgcn --seed {seed} {flags}"
        for name, flags in {"fp32": "--precision fp32 --compile false", "fast": "--kernels --cuda_graphs"}.items()
        for seed in _SEEDS
    },
}


def folder_of(out: Path, row: str) -> Path:
    return out / "-".join("".join(filter(str.isalnum, word)) for word in row.lower().split())


def train_command(table: str, row: str, data: str, out: Path, full: bool) -> list[str]:
    flags, _, smaller = TABLES[table][row].partition("|")
    words = [str(folder_of(out, "teacher")) if word == "TEACHER" else word for word in flags.split()]
    words += [] if full else smaller.split()
    return ["-m", "skelgcn", "train", *words, "--data", data, "--out", str(folder_of(out, row)), "--resume", "--json"]


def cost(checkpoint: str) -> Row:
    """Of the first stream's network, on one clip, on the CPU."""
    loaded = skelgcn.load(checkpoint).checkpoint.requires_grad_(False)
    network, spec = loaded.networks[0], loaded.spec
    x = torch.randn(1, 3 * len(stream_parts(spec.streams[0])), spec.preprocessing.frames, len(spec.layout), 1)
    with torch.no_grad():
        with FlopCounterMode(display=False) as counter:
            network(x)
        seconds = statistics.median(timeit.repeat(lambda: network(x), number=1, repeat=41))
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return {"parameters": parameters, "MMAC": counter.get_total_flops() / 2e6, "latency, ms": 1000 * seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--data", required=True)
    parser.add_argument("--out", type=Path, default=Path("runs"))
    parser.add_argument("--full", action="store_true", help="the published sizes and four streams, for a GPU")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, extra = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    out, rows = arguments.out / (arguments.table + "-full" * arguments.full), []
    for name in TABLES[arguments.table]:
        command = train_command(arguments.table, name, arguments.data, out, arguments.full)
        result = json.loads(subprocess.check_output([sys.executable, *command, *extra]))
        history = map(json.loads, (folder_of(out, name) / "history.jsonl").read_text().splitlines())
        row = {"run": name, "first stream": 100 * result["streams"][0]["top1"]}
        if len(result["streams"]) > 1:
            row |= {"fused": 100 * result["top1"], "streams": len(result["streams"])}
        rows.append(row | cost(result["checkpoint"]) | {"minutes": sum(epoch["seconds"] for epoch in history) / 60})
    show(rows, out / "table.json")


if __name__ == "__main__":
    main()
