"""Draw the README's picture: the demo's own overlay and the default model's own answers, on synthetic motion.

Usage: python data_tools/draw_demo_picture.py docs/demo.gif
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import skelgcn
from skelgcn.live import drawing, overlay
from skelgcn.live.animation import write_gif
from skelgcn.skeleton import synthetic
from skelgcn.skeleton.picture import drawn_lines
from skelgcn.skeleton.space import FOCAL_LENGTH

_SIZE = np.array([640, 480])
_BODY = (98, 84, 76)


def performance() -> np.ndarray:
    takes = [synthetic.generate(motion, 1, 3.2, turn=0.4).coordinates[:, 0] for motion in ("wave", "squat", "clap")]
    share = np.linspace(0, 1, 12)[:, None, None]
    joins = [take[-1] + share * (after[0] - take[-1]) for take, after in zip(takes, takes[1:] + takes[:1], strict=True)]
    poses = np.concatenate([part for pair in zip(takes, joins, strict=True) for part in pair])
    return np.asarray(poses + np.array([0, 0.1, -0.2]), np.float32)


def pictures() -> Iterator[np.ndarray]:
    room = np.full((*_SIZE[::-1], 3), (62, 50, 44), np.uint8)
    room[370:] = (50, 40, 35)
    drawing.paint(room, drawing.text_mask("synthetic motion", 13), 14, 454, drawing.GREY)
    stream, head = skelgcn.load().stream(size=(640, 480)), synthetic.LAYOUT.index("head")
    for frame, pose in enumerate(performance()):
        pixels = _SIZE / 2 - pose[:, :2] / pose[:, 2:] * FOCAL_LENGTH * max(_SIZE)
        readings = stream.update(frame / synthetic.FPS, pixels)
        if frame % 3 == 0 and frame > 15:
            figure, image = pixels / _SIZE, room.copy()
            drawing.draw_skeleton(image, pixels, drawn_lines(synthetic.LAYOUT), _BODY, 26, [(_BODY, 1)] * len(pose))
            cv2.circle(image, pixels[head].astype(int).tolist(), 24, _BODY, cv2.FILLED, cv2.LINE_AA)
            yield overlay.render(image, {0: figure}, readings, None)


if __name__ == "__main__":
    write_gif(Path(sys.argv[1]), pictures(), synthetic.FPS / 3)
