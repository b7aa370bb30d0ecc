"""The `skelgcn` command."""

import io
import os
import sys
from importlib import import_module

from skelgcn.console import show_messages
from skelgcn.errors import InputError, describe_system_error, unknown
from skelgcn.process import as_command

COMMANDS = {
    "prepare": "read a dataset, or folders of videos or keypoints, into a store",
    "train": "train a model, and report Top-1 and Top-5",
    "eval": "score checkpoints on a test split, fusing them if there are several",
    "compare": "train models over seeds and folds, and give a table of their scores",
    "predict": "label a video, a skeleton file, or a folder of them",
    "demo": "label actions live from a camera, a file or a stream",
    "record": "record takes of one action from the camera",
    "import": "convert weights from the authors, pyskl or mmaction2",
    "export": "write a checkpoint as ONNX, or as a web page",
    "show": "draw a clip as a GIF or MP4",
}
_MODULES = {"import": "import_weights", "eval": "evaluate"}


def main(arguments: list[str] | None = None) -> None:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help"):
        lines = (f"  {name:<9}{purpose}" for name, purpose in COMMANDS.items())
        print("usage: skelgcn COMMAND [--help]\n\nSkeleton-based action recognition.\n", *lines, sep="\n")
        return
    if command == "--version":
        print(import_module("importlib.metadata").version("skelgcn"))
        return
    show_messages()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A class name may not fit the console's encoding.
    try:
        if command not in COMMANDS:
            raise unknown("command", command, COMMANDS)
        from skelgcn.cli.parsing import Parser

        module = import_module(f"skelgcn.cli.{_MODULES.get(command, command)}")
        purpose = COMMANDS[command]
        asks_for_help = any(word == "-h" or word.startswith("--h") for word in rest)
        parser = Parser(asks_for_help, prog=f"skelgcn {command}", description=f"{purpose[0].upper()}{purpose[1:]}.")
        parser.add_argument("--json", action="store_true", help="Print the result as one JSON document.")
        module.add_arguments(parser)
        with as_command():
            module.run(parser.parse_flags(rest))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"error: {describe_system_error(error) if isinstance(error, OSError) else error}", file=sys.stderr)
        sys.exit(1)
    except ImportError as error:
        if error.name != "cv2":
            raise
        sys.exit("error: OpenCV cannot be loaded. On Debian: apt-get install libgl1 libglib2.0-0")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
