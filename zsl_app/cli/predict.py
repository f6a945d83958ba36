"""Label photos with the classes that you name, or from a built-in vocabulary."""

import argparse
import pkgutil
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zsl_app.cli import command_line
from zsl_app.cli.command_line import Parser, positive, share, tell
from zsl_app.outputs import OUTPUTS
from zsl_common.errors import ZslError

if TYPE_CHECKING:
    from zsl_app.classes.truth import Truth
    from zsl_app.outputs.sink import Sink


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        "predict",
        __doc__,
        "zsl predict photo.jpg",
        'zsl predict ~/Pictures --classes "okapi,giant panda,crane (bird),car" -o labels.csv',
        "zsl predict ~/Pictures --classes-file classes.txt --reject --report report.html --sort-into sorted",
        "find . -name '*.jpg' | zsl predict - --model species.safetensors --format jsonl",
    )
    parser.add_argument("paths", nargs="+", metavar="PATH", help="photos or folders; - reads paths from stdin")
    group = parser.add_classes()
    group.add_argument("--attributes", metavar="FILE", help="rows of new classes for that model")
    group.add_argument("--generalized", action="store_true", help="predict that model's seen classes as well")
    group.add_argument(
        "--vectors", metavar="SOURCE", help="for the --fast model: minilm (default), glove, skipgram, cbow or a file"
    )
    group.add_argument("--tags", action="store_true", help="give every class that applies, not just the best")
    group.add_argument("--min-score", type=share, metavar="P", help="no label below this score (for --tags: 0.5)")
    group.add_argument("--adapt", action="store_true", help="learn from the photos themselves; results come at the end")
    group.add_argument("--reject", action="store_true", help='answer "none of these" where no class fits')
    group = parser.add_argument_group("output")
    group.add_argument("--top", type=positive, metavar="K", help="best classes to give for each photo (default: 3)")
    group.add_argument(
        "--format",
        choices=["table", "csv", "tsv", "jsonl", "json"],
        help="default: by the ending of --output, else table",
    )
    group.add_argument("-o", "--output", metavar="FILE", help="write the rows here")
    group.add_argument("--explain", action="store_true", help="show what each class was built from")
    for option, output in OUTPUTS.items():
        kind: dict[str, Any] = {"metavar": output.metavar} if output.metavar else {"action": "store_true"}
        group.add_argument(option, dest=option, help=output.help, **kind)
    group.add_argument("--link", action="store_true", help="sort with symbolic links, not copies")
    group.add_argument(
        "--truth",
        nargs="?",
        const=True,
        metavar="TABLE",
        help="score against your labels: a table, or the folders' names",
    )
    group.add_argument("--plot", metavar="FILE", help="with --truth: draw the result as .png, .svg or .pdf")
    parser.add_runtime()
    return command_line.execute(parser, run, argv)


def run(args: argparse.Namespace) -> int:
    started = time.perf_counter()
    from zsl_app.api import features
    from zsl_app.api.classifier import Classifier
    from zsl_app.api.decisions import DEFAULT_TOP
    from zsl_app.classes.lists import read_classes
    from zsl_app.classes.truth import Truth
    from zsl_app.cli import summaries

    paths = features.check(command_line.paths(args.paths))
    truth = args.truth and Truth([it for it in args.paths if Path(it).is_dir()] if args.truth is True else args.truth)
    sinks = _sinks(args, truth)
    classes = read_classes(args.classes_file) if args.classes_file else args.classes
    if truth and classes is None and not args.model:
        classes = truth.classes
    options = {
        name: getattr(args, name)
        for name in ("model", "extractor", "vectors", "attributes", "examples", "generalized", "fast")
    }
    with ExitStack() as stack:
        classifier = stack.enter_context(Classifier(classes, **options, **command_line.runtime(args)))
        classifier.close()  # there will be no other list, so the text network can make room for the photos'
        # Of thousands of built-in classes, only those that were found are worth explaining.
        explain_first = args.explain and (classes is not None or args.model)
        if explain_first:
            tell(summaries.explanations(classifier.explain()) + "\n")
        for sink in reversed(sinks):  # so that the rows are finished first
            stack.enter_context(sink.open(classifier.labeller))
        predictions = classifier.stream(
            paths,
            top=args.top or DEFAULT_TOP,
            adapt=args.adapt,
            reject=args.reject,
            tags=args.tags,
            min_score=args.min_score,
        )
        tally = summaries.Tally()
        for prediction in stack.enter_context(closing(predictions)):
            tally.add(prediction)
            for sink in sinks:
                sink.add(prediction)
        if not tally.photos:
            raise ZslError(command_line.NO_PHOTOS)
        if args.explain and not explain_first:
            tell("\n" + summaries.explanations(classifier.explain(tally.labels)))
    if not args.quiet:
        tell(tally.text(time.perf_counter() - started))
    return command_line.SOME_UNREADABLE if tally.unreadable or any(sink.failed for sink in sinks) else 0


def _sinks(args: argparse.Namespace, truth: "Truth | None") -> "list[Sink]":
    """The rows, then each other output that was asked for."""
    from zsl_app.outputs.rows import Rows
    from zsl_app.outputs.sink import Request

    if args.link and not vars(args)["--sort-into"]:
        raise ZslError("--link says how to sort. Add --sort-into DIR.")
    if args.plot and not truth:
        raise ZslError("--plot draws how the labels compare with yours. Add --truth.")
    asked = [(Rows, args.output)]
    for name, output in OUTPUTS.items():
        if value := vars(args)[name]:
            asked.append((pkgutil.resolve_name(output.sink), output.metavar and value))
    places = [Path(place).resolve() for place in (args.plot, *(place for _, place in asked)) if place]
    if len(set(places)) < len(places):
        raise ZslError("Two outputs have the same name. Give each its own.")
    named, read = [path for path in args.paths if path != "-"], command_line.checkpoints(args).values()
    inputs = [args.classes_file, args.model, args.attributes, args.vectors, args.truth, *(args.examples or ()), *read]
    request = Request(
        named,
        inputs,
        args.format,
        args.top,
        args.tags,
        args.link,
        not args.quiet,
        args.force,
        args.examples or (),
        not args.no_cache,
    )
    sinks: list[Sink] = [sink(destination, request) for sink, destination in asked]
    if truth:
        from zsl_app.outputs.grading import Grading

        sinks.append(Grading(args.plot, request, truth))
    return sinks
