from jsonargparse import Namespace

from skelgcn.cli.parsing import Parser, emit
from skelgcn.cli.scores import describe_scores
from skelgcn.training.config import TrainConfig


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s [CONFIG] [--data D] [--split S] [--model M] [--out DIR] [options]"
    parser.epilog = "A value in brackets applies when neither the flags, CONFIG nor the dataset's recipe set one."
    parser.add_argument("config", nargs="?", help="A YAML file, or a bundled recipe such as ntu60/msg3d-paper.")
    parser.add_options(TrainConfig, "The run")


def run(arguments: Namespace) -> None:
    import os

    from skelgcn.training.run import train

    flags = {key: value for key, value in arguments.as_dict().items() if key not in ("config", "json")}
    result = train(arguments.config, **flags)
    if int(os.environ.get("RANK", 0)):
        return
    unscored = {"clips": 0, "top1": None, "top5": None, "caveat": None}
    summary = result.evaluation.summary() if result.evaluation else unscored
    scores = describe_scores(summary) if result.evaluation else "This split has no test clips, so there is no score."
    emit(arguments, {"checkpoint": str(result.checkpoint), **summary}, f"Saved {result.checkpoint}\n{scores}")
