"""A clip as a GIF or a video."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from skelgcn.errors import InputError
from skelgcn.live import drawing
from skelgcn.live.writer import VideoWriter
from skelgcn.outputs import atomic
from skelgcn.pose.video import Frame
from skelgcn.skeleton.picture import drawn_lines, flat_view
from skelgcn.skeleton.poses import Poses

_SIDE = 480
_GIF_FPS = 25
_GIF_FRAMES = 1500


def write_animation(path: Path, poses: Poses, title: str, shares: np.ndarray | None = None) -> None:
    if path.suffix.lower() != ".gif":
        with VideoWriter(path, poses.fps) as writer:
            for index, image in enumerate(_draw(poses, title, shares)):
                writer.write(Frame(index / poses.fps, image))
        return
    stride = math.ceil(poses.fps / _GIF_FPS)
    if len(poses) > stride * _GIF_FRAMES:
        raise InputError(f"{len(poses):,} frames are too many for a GIF. Write an .mp4 instead.")
    write_gif(path, _draw(poses, title, shares, stride), poses.fps / stride)


def write_gif(path: Path, images: Iterator[np.ndarray], fps: float) -> None:
    frames = (Image.fromarray(image[..., ::-1]).quantize(64, Image.Quantize.FASTOCTREE) for image in images)
    with atomic(path) as scratch:
        next(frames).save(scratch, save_all=True, append_images=frames, duration=round(1000 / fps, -1), loop=0)


def _draw(poses: Poses, title: str, shares: np.ndarray | None, stride: int = 1) -> Iterator[np.ndarray]:
    background = np.full((_SIDE, _SIDE, 3), drawing.DARK, np.uint8)
    drawing.paint(background, drawing.text_mask(title, 16, bold=True), 14, 10, drawing.WHITE)
    styles, lines = None, drawn_lines(poses.layout)
    if shares is not None:
        levels = shares / max(shares.max(), 1e-12)
        styles = [
            list(zip(map(tuple, _heat(own).tolist()), (3 + 7 * own).astype(int).tolist(), strict=True))
            for own in levels
        ]
        background[-18:-10, 14:114] = _heat(np.linspace(0, 1, 100))
        legend = drawing.text_mask(f"share in the prediction, 0 to {shares.max():.0%}", 12)
        drawing.paint(background, legend, 122, _SIDE - 22, drawing.GREY)
    for bodies in (flat_view(poses)[::stride] * 0.8 + 0.11) * _SIDE:
        image = background.copy()
        for person, points in enumerate(bodies):
            colour = drawing.GREY if styles else drawing.person_colour(person)
            drawing.draw_skeleton(image, points, lines, colour, 3, styles[person] if styles else None)
        yield image


def _heat(levels: np.ndarray) -> np.ndarray:
    return cv2.applyColorMap((40 + 215 * levels).astype(np.uint8)[None], cv2.COLORMAP_PLASMA)[0]
