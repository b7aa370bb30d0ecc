"""The live loop's frame rate on a video, and the delay from an action's start to its label.

    python benchmarks/live.py VIDEO [--landmarks webcam-poses.zip] [--no-window]

The delay is measured on saved landmarks in folders named after their action. An action starts when a
wrist, an ankle or the head has moved 15 cm across the picture from where it was in the first frame.
Clips that move that far within 0.3 s are left out, because they begin in mid-action.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Generator
from pathlib import Path

import numpy as np
from tables import Row, show

import skelgcn
from skelgcn.data.reading import find_items
from skelgcn.live.demo import run_demo
from skelgcn.live.sources import Source
from skelgcn.pose.landmarks import LAYOUT
from skelgcn.pose.video import Frame, read_video

_WATCHED = [index for index, joint in enumerate(LAYOUT.joints) if joint.endswith(("wrist", "ankle", "nose"))]


class Unpaced(Source):
    """A file that is played as fast as the loop can take it, five times over."""

    def frames(self) -> Generator[Frame | None, None, None]:
        self.is_live, started = True, time.perf_counter()  # Too late to lose frames, and in time to stop the pacing.
        for number, frame in enumerate(frame for _ in range(5) for frame in read_video(Path(self._name))):
            yield Frame(number / self.fps, frame.image)
        self.seconds = time.perf_counter() - started


def delays(recognizer: skelgcn.Recognizer, source: Path) -> list[Row]:
    found: dict[str, list[float]] = defaultdict(list)
    for item in find_items(source, skelgcn.ReadOptions()):
        action, poses = item.name.partition("/")[0].partition(" then ")[0], item.read()[0].poses
        body = poses.world or poses
        watched, seen = body.coordinates[:, 0, _WATCHED, :2], body.confidence[:, 0, _WATCHED] > 0
        moved = np.linalg.norm(watched - watched[0], axis=-1) * (seen & seen[0])
        start = poses.times[np.argmax(moved.max(axis=1) > 0.15)]
        if action in recognizer.classes and start >= 0.3:
            scene = recognizer.scene()
            readings = ((now, scene.see(now, poses.take(slice(at, at + 1)))) for at, now in enumerate(poses.times))
            named = next((now for now, people in readings if people and people[0].label == action), np.inf)
            found[action].append(float(named - start))
    found["all"] = [delay for own in found.values() for delay in own]
    return [
        {"action": name, "clips": len(own), "median delay, s": float(np.median(own))} for name, own in found.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video")
    parser.add_argument("--checkpoint", default="default")
    parser.add_argument("--landmarks", type=Path)
    parser.add_argument("--no-window", action="store_true")
    arguments = parser.parse_args()
    recognizer, source = skelgcn.load(arguments.checkpoint), Unpaced(arguments.video)
    recognizer.warm_up()  # As for a camera, and like a camera it gets poses for every frame.
    _, timing = run_demo(recognizer, source, skelgcn.ReadOptions(pose_rate=1000), show=not arguments.no_window)
    stages = {f"{stage}, ms": value for stage, value in timing.milliseconds_per_frame().items()}
    show([{"frames": timing.frames, "frames/s": timing.frames / source.seconds, **stages}])
    if arguments.landmarks:
        print()
        show(delays(recognizer, arguments.landmarks))


if __name__ == "__main__":
    main()
