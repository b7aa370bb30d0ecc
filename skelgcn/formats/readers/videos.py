"""Videos, and MediaPipe landmarks that were saved from them."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from skelgcn.console import log
from skelgcn.errors import InputError, blame
from skelgcn.files import cache_folder
from skelgcn.formats.arrays import ArrayFile, open_npz
from skelgcn.formats.entries import Entry
from skelgcn.formats.listing import Content, Listing, own_files
from skelgcn.formats.options import ReadOptions
from skelgcn.outputs import atomic, remove_partial
from skelgcn.pose.landmarks import JOINTS, Footage, Landmarks
from skelgcn.pose.model_file import pose_model

SUFFIXES = (
    *(".npz", ".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg"),
    *(".wmv", ".flv", ".3gp", ".mts", ".ogv"),
)


def recognises(entry: Entry, options: ReadOptions) -> bool:
    return True


def list_items(entries: list[Entry], options: ReadOptions) -> Listing:
    if any(entry.suffix != ".npz" for entry in entries):
        pose_model()  # Once, and not as a failure of every video.
    return own_files(entries, _read, options, "threads")


def _read(entry: Entry, options: ReadOptions) -> Content:
    if entry.suffix == ".npz":
        with blame(entry, "MediaPipe's landmarks, with the arrays image, world, fps and size"):
            return Content(_load(entry).poses())
    with entry.on_disk() as video:
        source = _digest(video)
        return Content(_extract_once(video, source, options).poses(), source=source)


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _load(entry: Entry) -> Footage:
    with open_npz(entry) as archive:
        names = [name for name in ("image", "world", "fps", "size", "times") if f"{name}.npy" in archive.namelist()]
        saved = {name: ArrayFile(archive.open(f"{name}.npy")).read() for name in names}
    image, world = saved["image"], saved["world"]
    if image.ndim == 3:
        image, world = image[:, None], world[:, None]
    if image.shape[2:] not in ((JOINTS, 5), (JOINTS, 4)) or world.shape != (*image.shape[:2], JOINTS, 3):
        raise InputError(f"expected 'image' of (frames, 33, 5) and 'world' of (frames, 33, 3), not {image.shape}")
    width, height = map(int, saved["size"])
    times = saved["times"].astype(float) if len(saved.get("times", ())) == len(image) > 1 else None
    return Footage(Landmarks(image, world), (width, height), float(saved["fps"].item()), times)


def _extract_once(video: Path, source: bytes, options: ReadOptions) -> Footage:
    """Landmarks are cached by the content of the video and of the pose model. The cache only ever saves time."""
    from skelgcn.pose.extraction import extract

    settings = (options.people, float(options.pose_rate))
    key = hashlib.sha256(str(settings).encode() + _digest(pose_model()) + source).hexdigest()[:32]
    cached = cache_folder() / "landmarks" / f"{key}.npz"
    with suppress(InputError), blame(cached):
        return _load(Entry(cached.parent, cached.name))
    footage = extract(video, *settings)
    try:
        remove_partial(cached)
        with atomic(cached) as scratch:
            times = () if footage.times is None else footage.times
            np.savez(scratch, **footage.landmarks._asdict(), fps=footage.fps, size=footage.size, times=times)
    except OSError:
        log.warning("Poses cannot be cached in %s, so they will be extracted again next time.", cached.parent)
    return footage
