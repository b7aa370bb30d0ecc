"""Every row of docs/performance.md, in one run.

    python benchmarks/cpu_checks.py DATA [flags for speed.py, such as --peer MODEL=MODULE:FUNCTION]

DATA holds videos.zip and repcount.zip.
"""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    data, networks = sys.argv[1], ["speed.py", "--device", "cpu", *sys.argv[2:]]
    for script, *flags in (networks, [*networks, "--small"], ["everyday.py", data], ["commands.py"]):
        subprocess.run([sys.executable, Path(__file__).with_name(script), *flags], check=True)
