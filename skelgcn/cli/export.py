from pathlib import Path

from jsonargparse import Namespace

from skelgcn.cli.parsing import MODEL_HELP, Parser, emit
from skelgcn.outputs import claim


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s CKPT... --out FILE.onnx"
    parser.add_argument("checkpoints", nargs="+", help="Files, run folders or names. Several are fused.")
    parser.add_argument("--out", required=True, help="The ONNX file to write.")
    parser.add_argument("--model", help=MODEL_HELP)
    parser.add_argument("--overwrite", action="store_true", help="Replace --out.")


def run(arguments: Namespace) -> None:
    from skelgcn.inference.catalogue import checkpoint_file, load_checkpoint
    from skelgcn.inference.checkpoint import Ensemble
    from skelgcn.inference.export import export_onnx

    with claim(Path(arguments.out), arguments.overwrite, map(checkpoint_file, arguments.checkpoints)) as out:
        ensemble = Ensemble([load_checkpoint(name, arguments.model) for name in arguments.checkpoints])
        difference = export_onnx(ensemble, out)
    text = f"Saved {arguments.out}. Its logits are within {difference:.1e} of PyTorch's."
    emit(arguments, {"out": arguments.out, "difference": difference}, text)
