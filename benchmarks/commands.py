"""Wall time, CPU time and peak memory of each command, on one clip and on synthetic data of NTU120's size.

The model is a tiny one, so that the time is the product's own and not a network's. Linux or macOS.
114,000 clips need about 18 GB of temporary disk space.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from generated import write_generated_zip
from tables import Row, show

_TINY = ["--network.width", "8", "--network.depth", "1", "--preprocessing.frames", "8", "--epochs", "1"]


def timed(name: str, clips: int | None, *arguments: object) -> Row:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed")
    megabytes = usage.ru_maxrss // 2 ** (20 if sys.platform == "darwin" else 10)
    seconds = {"seconds": time.perf_counter() - started, "CPU seconds": usage.ru_utime + usage.ru_stime}
    return {"command": name, "clips": clips, **seconds, "peak MB": megabytes}


def command(name: str, clips: int | None, *arguments: object) -> Row:
    return timed(name, clips, "-m", "skelgcn", *name.split(), *arguments)


def generate(path: Path, count: int) -> None:
    # In a process of its own, because a child's peak memory starts at its parent's.
    writer = multiprocessing.Process(target=write_generated_zip, args=(path, count))
    writer.start()
    writer.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clips", type=int, nargs="+", default=[10_000, 114_000])
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    rows = [command("--help", None), command("train --help", None)]
    with TemporaryDirectory() as scratch:
        raw, store, run = (Path(scratch, name) for name in ("raw.zip", "store", "run"))
        for count in arguments.clips:
            generate(raw, count)
            rows.append(command("prepare", count, raw, "--out", store, "--overwrite"))
            rows.append(command("train", count, "--data", store, "--split", "all", *_TINY, "--out", run, "--overwrite"))
            rows.append(command("eval", count, run, "--data", store, "--split", "all"))
        generate(raw, 1)
        rows.append(command("prepare", 1, raw, "--out", store, "--overwrite"))
        rows.append(command("eval", 1, run, "--data", store, "--split", "all"))
        rows.append(command("predict", 1, raw, "--checkpoint", run))
        script = "import sys, skelgcn; skelgcn.load(sys.argv[1]).predict(sys.argv[2])"
        rows.append(timed("skelgcn.load().predict()", 1, "-c", script, run, raw))
    show(rows, arguments.json)


if __name__ == "__main__":
    main()
