from pathlib import Path
from typing import TYPE_CHECKING

from jsonargparse import Namespace

from skelgcn.cli.parsing import Parser, emit, options
from skelgcn.console import log
from skelgcn.errors import InputError
from skelgcn.formats.options import ReadOptions
from skelgcn.outputs import claim

if TYPE_CHECKING:
    from skelgcn.skeleton.poses import Poses


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s INPUT --out FILE [--shares] [options]"
    parser.add_argument("input", help="Anything that `predict` reads, or a store.")
    parser.add_argument("--out", required=True, help="A .gif or .mp4 file.")
    parser.add_argument("--clip", help="Which clip, if there are several. The default is the first.")
    parser.add_argument("--shares", action="store_true", help="Colour joints by their share in the prediction.")
    parser.add_argument("--checkpoint", help="The model for --shares, which it implies.")
    parser.add_argument("--overwrite", action="store_true", help="Replace --out.")
    parser.add_options(ReadOptions, "Reading files", skip=("labels", "exclude", "folders"))


def run(arguments: Namespace) -> None:
    from skelgcn.live.animation import write_animation

    with claim(Path(arguments.out), arguments.overwrite, [arguments.input, arguments.checkpoint]) as out:
        name, poses = _chosen_clip(arguments)
        title, shares = name, None
        document: dict[str, object] = {"out": arguments.out, "clip": name}
        if arguments.shares or arguments.checkpoint:
            from skelgcn.inference.attribution import joint_shares
            from skelgcn.inference.recognizer import load

            recognizer = load(arguments.checkpoint or "default")
            best = recognizer.predict(poses).top[0]
            poses, shares = joint_shares(recognizer.checkpoint, poses, best.index)
            title = f"{best.label} ({best.score:.0%})"
            by_person = [dict(zip(poses.layout.joints, own, strict=True)) for own in shares.tolist()]
            document |= {"label": best.label, "shares": by_person}
        log.info("Drawing %s", name)
        write_animation(out, poses, title, shares)
    emit(arguments, document, f"Saved {arguments.out}")


def _chosen_clip(arguments: Namespace) -> tuple[str, "Poses"]:
    from skelgcn.data.reading import find_items, part_name, trusted

    wanted = arguments.clip
    for item in find_items(Path(arguments.input), options(ReadOptions, arguments)):
        is_wanted = wanted in (None, item.name, Path(item.name).stem)
        for content in item.read() if is_wanted or wanted.startswith(f"{item.name}/") else ():
            if is_wanted or wanted == part_name(item, content):
                if content.poses.is_empty:
                    raise InputError(f"{item.origin}: nobody is in any frame, so there is nothing to draw.")
                return part_name(item, content), trusted(content, item.origin)
    raise InputError(f"{arguments.input} has no clip '{wanted}'.")
