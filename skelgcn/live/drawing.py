"""Text, panels and skeletons on BGR images."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]

WHITE: Colour = (255, 255, 255)
GREY: Colour = (178, 170, 165)
DARK: Colour = (34, 26, 22)
PERSON_COLOURS: list[Colour] = [(150, 220, 60), (70, 180, 255), (255, 170, 110), (200, 130, 255), (90, 230, 240)]


def person_colour(person: int) -> Colour:
    return PERSON_COLOURS[person % len(PERSON_COLOURS)]


@lru_cache(maxsize=32)
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    # OpenCV's own fonts lack accents. matplotlib, which MediaPipe needs anyway, ships one that has them.
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / name, size)


@lru_cache(maxsize=1024)
def text_mask(text: str, size: int, bold: bool = False) -> np.ndarray:
    """Coverage from 0 to 1, rendered once for each string."""
    font, text = _font(max(size, 6), bold), " ".join(text.splitlines())
    canvas = Image.new("L", (round(font.getlength(text)) + 2, sum(font.getmetrics())))
    ImageDraw.Draw(canvas).text((0, 0), text, fill=255, font=font)
    return np.asarray(canvas, np.float32) / 255


@lru_cache(maxsize=64)
def panel_mask(width: int, height: int, radius: int, opacity: float = 1.0) -> np.ndarray:
    canvas = Image.new("L", (3 * max(width, 1), 3 * max(height, 1)))
    ImageDraw.Draw(canvas).rounded_rectangle((0, 0, canvas.width - 1, canvas.height - 1), 3 * radius, fill=255)
    return np.asarray(canvas.reduce(3), np.float32) * (opacity / 255)


def paint(image: np.ndarray, mask: np.ndarray, left: int, top: int, colour: Colour) -> None:
    mask = mask[max(-top, 0) :, max(-left, 0) :]
    region = image[max(top, 0) :, max(left, 0) :][: mask.shape[0], : mask.shape[1]]
    if region.size:
        share = np.ascontiguousarray(mask[: region.shape[0], : region.shape[1]])
        solid = cv2.rectangle(np.empty(region.shape, np.uint8), (0, 0), region.shape[1::-1], colour, cv2.FILLED)
        region[:] = cv2.blendLinear(solid, region, share, 1 - share)


def draw_tag(image: np.ndarray, text: str, centre: tuple[float, float], size: int, colour: Colour = WHITE) -> None:
    """Text on a dark pill, kept inside the image."""
    mask = text_mask(text, size, bold=True)
    width, height = mask.shape[1] + size, mask.shape[0] + size // 2
    left = round(min(max(centre[0] - width / 2, 4), image.shape[1] - width - 4))
    top = round(min(max(centre[1] - height / 2, 4), image.shape[0] - height - 4))
    paint(image, panel_mask(width, height, height // 3, 0.8), left, top, DARK)
    paint(image, mask, left + size // 2, top + size // 4, colour)


def draw_skeleton(
    image: np.ndarray,
    points: np.ndarray,
    lines: Sequence[tuple[int, int]],
    colour: Colour,
    thickness: int,
    joints: Sequence[tuple[Colour, int]] | None = None,
) -> None:
    """(joints, 2) pixels, NaN where missing. `joints` gives each its own colour and radius."""
    seen = np.isfinite(points).all(axis=1)
    pixels = np.clip(np.nan_to_num(points), -1e5, 1e5).round().astype(int).tolist()
    for joint, parent in lines:
        if seen[joint] and seen[parent]:
            cv2.line(image, pixels[joint], pixels[parent], colour, thickness, cv2.LINE_AA)
    for joint in np.flatnonzero(seen).tolist():
        fill, radius = joints[joint] if joints else (WHITE, thickness)
        cv2.circle(image, pixels[joint], radius, fill, cv2.FILLED, cv2.LINE_AA)
