from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from jsonargparse import Namespace

from skelgcn.cli.parsing import MODEL_HELP, Parser, emit
from skelgcn.errors import InputError
from skelgcn.outputs import claim

if TYPE_CHECKING:
    from skelgcn.inference.recognizer import Recognizer


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s [CKPT...] (--out FILE.onnx [--live] | --web DIR) [options]"
    parser.add_argument(
        "checkpoints", nargs="*", help="Files, run folders or names, or else the default. Several are fused."
    )
    parser.add_argument("--out", help="The ONNX file to write.")
    parser.add_argument("--live", action="store_true", help="Write the whole live step, and FILE.json on calling it.")
    parser.add_argument("--web", metavar="DIR", help="Write a page that labels and counts from a camera or a video.")
    parser.add_argument(
        "--layout", help="With --live: your estimator's, such as coco17. Pictures' default is mediapipe33."
    )
    parser.add_decoding()
    parser.add_argument("--model", help=MODEL_HELP)
    parser.add_argument("--overwrite", action="store_true", help="Replace what is written.")


def run(arguments: Namespace) -> None:
    from skelgcn.inference.catalogue import DEFAULT, checkpoint_file
    from skelgcn.inference.export import export_onnx
    from skelgcn.inference.live_export import export_live, rules_file, usual_estimator
    from skelgcn.skeleton.layout import get_layout
    from skelgcn.web.site import export_site

    names, only = arguments.checkpoints or [DEFAULT], arguments.only or []
    _check_flags(arguments)
    if arguments.web:
        model = _load(names, arguments)
        difference = export_site(model.ensemble, model.spec, only, Path(arguments.web), arguments.overwrite)
        text = f"Saved {arguments.web}. To try it, run `python -m http.server` there and open http://localhost:8000."
        emit(arguments, {"out": arguments.web, "difference": difference}, text)
        return
    out = Path(arguments.out)
    files = [out, rules_file(out)] if arguments.live else [out]
    with ExitStack() as stack:
        for path in files:
            stack.enter_context(claim(path, arguments.overwrite, [*map(checkpoint_file, names), arguments.layout]))
        model = _load(names, arguments)
        if arguments.live:
            layout = get_layout(arguments.layout) if arguments.layout else usual_estimator(model.spec)
            difference = export_live(model.ensemble, model.spec, layout, only, out)
        else:
            difference = export_onnx(model.ensemble, out)
    text = f"Saved {' and '.join(map(str, files))}. Its outputs are within {difference:.1e} of PyTorch's."
    emit(arguments, {"out": arguments.out, "difference": difference}, text)


def _check_flags(arguments: Namespace) -> None:
    if bool(arguments.out) == bool(arguments.web):
        raise InputError("Give either --out FILE.onnx or --web DIR.")
    if arguments.layout and (arguments.web or not arguments.live):
        raise InputError("--layout needs --live. A page always uses MediaPipe.")
    if (arguments.only or arguments.threshold is not None) and not (arguments.live or arguments.web):
        raise InputError("--only and --threshold need --live or --web.")
    if arguments.live and arguments.out and arguments.out.lower().endswith(".json"):
        raise InputError(f"{arguments.out} is the name of the file beside the graph. End --out in .onnx.")


def _load(names: list[str], arguments: Namespace) -> "Recognizer":
    from skelgcn.inference.catalogue import load_checkpoint
    from skelgcn.inference.checkpoint import Ensemble
    from skelgcn.inference.recognizer import Recognizer

    return Recognizer(Ensemble([load_checkpoint(n, arguments.model) for n in names]), threshold=arguments.threshold)
