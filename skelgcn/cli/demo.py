from contextlib import ExitStack
from pathlib import Path

from jsonargparse import Namespace

from skelgcn.cli.parsing import Parser, chosen_recognizer, emit, options
from skelgcn.errors import InputError
from skelgcn.formats.options import ReadOptions
from skelgcn.outputs import claim


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s [--source 0|FILE|URL] [--checkpoint CKPT] [options]"
    parser.epilog = "Press q or Ctrl-C to stop."
    parser.add_source()
    parser.add_checkpoint()
    parser.add_argument("--people", type=int, default=1, help="Most people to track.")
    about = "Poses estimated in each second of a file. A camera gets as many as the machine can do."
    parser.add_argument("--pose_rate", "--pose-rate", type=float, default=ReadOptions.pose_rate, help=about)
    parser.add_argument("--out", help="Save the annotated video: .mp4, .mov, .avi or .webm.")
    parser.add_argument("--events", help="Write each change of label or count as a JSON line; - is standard output.")
    parser.add_argument("--overwrite", action="store_true", help="Replace --out and --events.")


def run(arguments: Namespace) -> None:
    from skelgcn.inference.catalogue import checkpoint_file
    from skelgcn.live.demo import run_demo
    from skelgcn.live.sources import Source

    streams_events = arguments.events == "-"
    if streams_events and arguments.json:
        raise InputError("--json and `--events -` both need standard output. Choose one.")
    source, out = Source(arguments.source), Path(arguments.out) if arguments.out else None
    files = [Path(name) for name in (out, None if streams_events else arguments.events) if name]
    if len({path.resolve() for path in files}) < len(files):
        raise InputError(f"--out and --events are both {out}. Choose two names.")
    with ExitStack() as stack:
        for path in files:
            inputs = [arguments.source, checkpoint_file(arguments.checkpoint)]
            stack.enter_context(claim(path, arguments.overwrite, inputs))
        recognizer, show = chosen_recognizer(arguments), not arguments.no_window
        prediction, timing = run_demo(recognizer, source, options(ReadOptions, arguments), out, arguments.events, show)
    if not streams_events:
        document = prediction.to_dict() | {"frames": timing.frames, "ms_per_frame": timing.milliseconds_per_frame()}
        emit(arguments, document, f"{timing.frames} frames. Overall: {prediction.label}")
