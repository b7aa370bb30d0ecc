from jsonargparse import Namespace

from skelgcn.cli.parsing import Parser, emit, options
from skelgcn.cli.scores import describe_scores
from skelgcn.formats.options import ReadOptions
from skelgcn.runtime import Runtime


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s CKPT... --data D [--split S] [options]"
    parser.add_argument("checkpoints", nargs="+", help="Files, run folders or names. Several are fused.")
    parser.add_argument("--data", nargs="+", required=True, help="A store, or anything that `prepare` reads.")
    parser.add_argument("--split", help="The default is the one that the checkpoint was trained on.")
    parser.add_argument("--samples", type=int, help="Temporal samples of each clip to average.")
    parser.add_argument("--weights", type=float, nargs="+", help="A fusion weight for each stream.")
    parser.add_argument("--report", metavar="DIR", help="Write report.html and scores.csv there.")
    parser.add_argument("--scores", metavar="FILE", help="Write each clip's logits, as .csv, .json, .npz or .pkl.")
    parser.add_argument("--overwrite", action="store_true", help="Replace the report or the scores.")
    parser.add_argument("--model", metavar="FILE.py:Class", help="Your own network, if the checkpoint has one.")
    parser.add_options(ReadOptions, "Reading files")
    parser.add_options(Runtime, "Hardware", skip=("cuda_graphs",))


def run(arguments: Namespace) -> None:
    import os

    from skelgcn.evaluation.run import evaluate_checkpoints

    summary = evaluate_checkpoints(
        arguments.checkpoints,
        arguments.data,
        arguments.split,
        samples=arguments.samples,
        weights=arguments.weights,
        report=arguments.report,
        scores=arguments.scores,
        overwrite=arguments.overwrite,
        model=arguments.model,
        options=options(ReadOptions, arguments),
        runtime=options(Runtime, arguments),
    ).summary()
    if not int(os.environ.get("RANK", 0)):
        emit(arguments, summary, describe_scores(summary, per_class=True))
