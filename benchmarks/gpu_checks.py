"""Everything that needs a GPU, most important first. A stage that fails does not stop the later ones.

    python benchmarks/gpu_checks.py [--data FOLDER] [--stages tests speed ...] [--peer MODEL=MODULE:FUNCTION ...]

FOLDER holds nw-ucla.zip and the other real test data. Without it, only the tests and speed are run.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
_REPLAYED = ["--cuda_graphs", "--compile", "false"]
_FOUR_STREAMS = ["--streams", "joint", "bone", "joint_motion", "bone_motion"]
_MODELS = [f"ucla/{model}" for model in ("stgcn", "agcn", "shiftgcn", "msg3d", "ctrgcn", "stgcnpp")]
COMPARISONS = {
    "precision": ["--models", "ucla/stgcn --precision fp32 --compile false", "ucla/stgcn --kernels --cuda_graphs"],
    "headline": ["--models", "ucla/best", *_REPLAYED],
    "models": ["--models", *_MODELS, *_FOUR_STREAMS, "--seeds", "1", *_REPLAYED],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--stages", nargs="+")
    parser.add_argument("--peer", action="append", default=[])
    parser.add_argument("--out", type=Path, default=Path("runs/gpu"))
    arguments = parser.parse_args()
    tests = [str(HERE.parent / "tests"), "-k", "test_kernels or gpu or compiled"]
    peers = [f"--peer={peer}" for peer in arguments.peer]
    stages = {
        "tests": ["-m", "pytest", *tests],
        "speed": [str(HERE / "speed.py"), "--device", "cuda", "--json", str(arguments.out / "speed.json"), *peers],
    }
    if arguments.data:
        os.environ["SKELGCN_TEST_DATA"] = str(arguments.data)
        common = ["--data", str(arguments.data / "nw-ucla.zip"), "--device", "cuda"]
        for name, flags in COMPARISONS.items():
            stages[name] = ["-m", "skelgcn", "compare", *flags, *common, "--out", str(arguments.out / name)]
    if strange := set(arguments.stages or ()) - stages.keys():
        parser.error(f"no stage {', '.join(strange)} among {', '.join(stages)}")
    failed = [name for name in arguments.stages or stages if subprocess.call([sys.executable, *stages[name]])]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
