from jsonargparse import Namespace

from skelgcn.cli.parsing import Parser, emit, options
from skelgcn.formats.options import ReadOptions


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s SOURCE... --out STORE [options]"
    parser.add_argument("sources", nargs="+", help="Folders, zips or files, as they were downloaded.")
    parser.add_argument("--out", required=True, help="The store's folder.")
    parser.add_argument("--overwrite", action="store_true", help="Replace the store in --out.")
    parser.add_options(ReadOptions, "Reading files")


def run(arguments: Namespace) -> None:
    from skelgcn.data.prepare import prepare, report
    from skelgcn.data.splits import get_split, split_names
    from skelgcn.data.summary import announce

    prepared = prepare(arguments.sources, arguments.out, options(ReadOptions, arguments), arguments.overwrite)
    report(prepared)
    store, splits = prepared.store, split_names(prepared.store)
    announce(store, get_split(store))
    document = {
        "clips": len(store),
        "spans": len(store.labels),
        "skipped": [skipped._asdict() for skipped in prepared.skipped],
        "dataset": store.dataset,
        "layout": store.layout.name,
        "classes": store.classes,
        "splits": splits,
    }
    emit(
        arguments, document, f"{store.folder}: {len(store)} clips in {store.layout.name}. Splits: {', '.join(splits)}."
    )
