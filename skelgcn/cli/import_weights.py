from pathlib import Path

from jsonargparse import Namespace

from skelgcn.cli.parsing import Parser, emit


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s WEIGHTS --model M --dataset NAME --out CKPT [options]"
    parser.add_argument("weights", help="A .pt or .pth file.")
    parser.add_argument("--model", required=True, help="stgcn, agcn, shiftgcn, msg3d, ctrgcn or stgcnpp.")
    parser.add_argument(
        "--dataset", required=True, help="Whose preprocessing they need: ntu60, ntu120, kinetics or ucla."
    )
    parser.add_argument("--out", required=True, help="The checkpoint to write.")
    parser.add_argument("--stream", help="joint, bone, joint_motion or bone_motion, if the file's name does not say.")
    parser.add_argument("--origin", help="authors, pyskl or mmaction2. The keys usually tell.")
    parser.add_argument("--layout", help="Such as coco17, if it is not the dataset's own.")
    parser.add_argument("--classes", help="For weights of your own classes: a text file with a name on each line.")
    parser.add_argument("--split", help="What they were trained with, such as ntu60-xsub, if the name does not say.")
    parser.add_argument("--overwrite", action="store_true", help="Replace --out.")


def run(arguments: Namespace) -> None:
    from skelgcn.errors import blame
    from skelgcn.inference.checkpoint import Checkpoint
    from skelgcn.interop.importing import convert_weights
    from skelgcn.outputs import claim

    inputs = [arguments.weights, arguments.classes, arguments.layout]
    facts = {name: arguments[name] for name in ("stream", "origin", "layout", "classes", "split")}
    with claim(Path(arguments.out), arguments.overwrite, inputs) as out:
        converted = convert_weights(arguments.weights, arguments.model, arguments.dataset, **facts)
        with blame(arguments.weights):
            checkpoint = Checkpoint.restore(*converted)
        checkpoint.save(out)
    spec = checkpoint.spec
    recipe, licence = spec.preprocessing, spec.provenance.licence
    text = (
        f"Saved {out}: {spec.model} on the {spec.streams[0]} stream of {spec.layout.name}, with "
        f"'{recipe.normalisation}' normalisation and {recipe.frames} frames. "
        f"Its {len(spec.classes)} classes begin with '{spec.classes[0]}'."
    )
    document = {"checkpoint": arguments.out, **checkpoint.description()}
    emit(arguments, document, f"{text}\nLicence: {licence}" if licence else text)
