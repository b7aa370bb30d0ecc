"""What the demo shows: skeletons on the picture, and labels in a bar under it, where they cover nobody."""

import cv2
import numpy as np

from skelgcn.inference.answers import NO_PERSON, Candidate, Reading
from skelgcn.live import drawing
from skelgcn.live.drawing import DARK, GREY, WHITE, paint, panel_mask, text_mask
from skelgcn.pose import landmarks
from skelgcn.skeleton.convert import conversion_matrix
from skelgcn.skeleton.layout import get_layout
from skelgcn.skeleton.picture import drawn_lines

LAYOUT = get_layout("portable17")

_SMALLEST_SIDE, _LARGEST_SIDE = 640, 1280
_LINES = drawn_lines(LAYOUT)
_RUNNERS_UP = 2
# In pixels of a picture whose longer side is 640.
_BAR_HEIGHT, _NARROWEST_CARD, _WIDEST_CARD = 88, 110, 340


def figure(found: landmarks.Landmarks) -> np.ndarray:
    """(joints, 2) positions in `LAYOUT` as shares of the image. Legs that were made up are NaN."""
    matrix = conversion_matrix(landmarks.LAYOUT, LAYOUT)
    points = matrix @ found.image[:, :2]
    points[matrix @ ~landmarks.trusted(found.image) > 0] = np.nan
    return points


def canvas_from(image: np.ndarray, mirror: bool) -> np.ndarray:
    """A copy to draw on, at a size where text is legible."""
    longest = max(image.shape[:2])
    scale = min(max(longest, _SMALLEST_SIDE), _LARGEST_SIDE) / longest
    image = image if scale == 1 else cv2.resize(image, None, fx=scale, fy=scale)
    return cv2.flip(image, 1) if mirror else image.copy()


def render(
    image: np.ndarray, figures: dict[int, np.ndarray], readings: list[Reading], fps: float | None, mirror: bool = False
) -> np.ndarray:
    picture = canvas_from(image, mirror)
    size = np.array(picture.shape[1::-1])
    unit = max(size) / 640
    labels = {reading.person: reading.label for reading in readings}
    for person, points in figures.items():
        pixels = (points * [-1, 1] + [1, 0] if mirror else points) * size
        colour = drawing.person_colour(person)
        drawing.draw_skeleton(picture, pixels, _LINES, colour, round(3 * unit))
        if len(readings) > 1 and person in labels:
            x, y = pixels[LAYOUT.index("head")]
            drawing.draw_tag(picture, f"{person}: {labels[person]}", (x, y - 42 * unit), round(13 * unit), colour)
    canvas = cv2.copyMakeBorder(picture, 0, 2 * round(_BAR_HEIGHT * unit / 2), 0, 0, cv2.BORDER_CONSTANT, value=DARK)
    bar = canvas[size[1] :]
    shown = sorted(readings, key=lambda reading: not reading.is_action)[
        : max(int(size[0] / unit) // _NARROWEST_CARD, 1)
    ]
    shown = [reading for reading in readings if reading in shown] or [Reading(0, NO_PERSON, 0.0, [])]
    width = min(size[0] // len(shown), round(_WIDEST_CARD * unit))
    for place, reading in enumerate(shown):
        _draw_card(bar[:, place * width : (place + 1) * width], reading, unit)
    if fps and size[0] - len(shown) * width > 60 * unit:
        mask = text_mask(f"{fps:.0f} fps", round(12 * unit))
        paint(bar, mask, size[0] - mask.shape[1] - round(12 * unit), round(14 * unit), GREY)
    return canvas


def runners_up(reading: Reading) -> list[Candidate]:
    """A steady label outlasts a brief lead by another, so only those that score less are listed under it."""
    others = [other for other in reading.top if other.label != reading.label and other.score <= reading.score]
    return others[:_RUNNERS_UP] if reading.is_action else []


def _draw_card(card: np.ndarray, reading: Reading, unit: float) -> None:
    margin = round(12 * unit)
    width = card.shape[1] - 2 * margin
    accent = drawing.person_colour(int(reading.person)) if reading.label != NO_PERSON else GREY

    def write_row(name: str, figure: str, size: int, top: int, colour: drawing.Colour, bold: bool = False) -> None:
        right = text_mask(figure, round(size * unit), bold)
        room = width - right.shape[1] - (margin // 2 if figure else 0)
        fitting = min(room / text_mask(name, round(size * unit), bold).shape[1], 1)
        left = text_mask(name, int(size * unit * max(fitting, 0.5)), bold)[:, : max(room, 0)]
        paint(card, left, margin, round(top * unit) + (right.shape[0] - left.shape[0]) // 2, colour)
        paint(card, right, margin + width - right.shape[1], round(top * unit), accent if bold else colour)

    count = f"\N{MULTIPLICATION SIGN}{reading.repetitions}" if reading.repetitions else ""
    write_row(reading.label, count, 22, 7, WHITE if reading.is_action else GREY, bold=True)
    meter = panel_mask(width, round(5 * unit), round(2 * unit))
    paint(card, meter, margin, round(39 * unit), (84, 74, 68))
    paint(card, meter[:, : round(width * reading.score)], margin, round(39 * unit), accent)
    for row, other in enumerate(runners_up(reading)):
        write_row(other.label, f"{other.score:.0%}", 12, 49 + 17 * row, GREY)
