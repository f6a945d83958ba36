"""Label photos with the classes that you name, or from a built-in vocabulary."""

import argparse
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from zsl_app import command_line
from zsl_app.command_line import Parser, positive, tell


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
    group = parser.add_argument_group("classes")
    names = group.add_mutually_exclusive_group()
    names.add_argument("--classes", metavar="A,B,C", help="class names, separated by commas")
    names.add_argument(
        "--classes-file", metavar="FILE", help="a class a line, or a table: class, synonyms, description"
    )
    group.add_argument("--model", metavar="FILE", help="a model from `zsl train`")
    group.add_argument("--attributes", metavar="FILE", help="rows of new classes for that model")
    group.add_argument("--generalized", action="store_true", help="predict that model's seen classes as well")
    group.add_argument("--vectors", metavar="SOURCE", help="minilm (default), glove, skipgram, cbow or a file")
    group.add_argument(
        "--examples", metavar="DIR", help="a folder per class of labelled photos, or a report's corrections"
    )
    group.add_argument("--adapt", action="store_true", help="learn from the photos themselves; results come at the end")
    group.add_argument("--reject", action="store_true", help='answer "none of these" where no class fits')
    group = parser.add_argument_group("output")
    group.add_argument("--top", type=positive, metavar="K", help="best classes to give for each photo (default: 3)")
    group.add_argument(
        "--format", choices=["table", "csv", "jsonl"], help="default: by the ending of --output, else table"
    )
    group.add_argument("-o", "--output", metavar="FILE", help="write the rows here")
    group.add_argument("--explain", action="store_true", help="show what each class was built from")
    group.add_argument(
        "--report", metavar="FILE.html", help="a page of thumbnails on which to review and correct labels"
    )
    group.add_argument("--sort-into", metavar="DIR", help="copy the photos into a folder per class")
    group.add_argument("--link", action="store_true", help="sort with symbolic links, not copies")
    parser.add_runtime()
    return command_line.execute(parser, run, argv)


def run(args: argparse.Namespace) -> int:
    started = time.perf_counter()
    from zsl_app.api import features
    from zsl_app.api.classifier import DEFAULT_TOP, Classifier
    from zsl_app.classes.lists import read_classes
    from zsl_app.outputs import destinations, report, rows, sorting, summaries
    from zsl_app.outputs.terminal import above_bar
    from zsl_common.errors import ZslError

    exclude = [args.sort_into] if args.sort_into else []
    if args.sort_into:
        sorting.check_destination(args.sort_into, [path for path in args.paths if path != "-"])
    elif args.link:
        raise ZslError("--link says how to sort. Add --sort-into DIR.")
    paths = features.check(command_line.paths(args.paths), exclude)
    destinations.check(
        [args.output, args.report],
        [*args.paths, args.classes_file, args.model, args.attributes, args.examples, args.vectors],
    )
    if args.report:
        report.check_size(features.count(paths, exclude))
    ending = Path(args.output or "").suffix.lower()[1:]
    kind = args.format or (ending if ending in rows.WRITERS else "table")
    classes = read_classes(args.classes_file) if args.classes_file else args.classes

    with ExitStack() as stack:
        options = {
            name: getattr(args, name)
            for name in ("model", "extractor", "vectors", "attributes", "examples", "generalized")
        }
        classifier = stack.enter_context(Classifier(classes, **options, **command_line.runtime(args)))
        # Of thousands of built-in classes, only those that were found are worth explaining.
        explain_first = args.explain and (classes is not None or args.model)
        if explain_first:
            tell(summaries.explanations(classifier.explain()) + "\n")
        sorter = (
            stack.enter_context(closing(sorting.Sorter(args.sort_into, link=args.link))) if args.sort_into else None
        )
        judge_fit = kind == "table" or bool(args.report)
        predictions = classifier.stream(
            paths,
            top=args.top or DEFAULT_TOP,
            adapt=args.adapt,
            reject=args.reject,
            judge_fit=judge_fit,
            exclude=exclude,
        )
        tally, kept, write = summaries.Tally(), [], None
        with destinations.text_file(args.output) as file, closing(predictions):
            for prediction in predictions:
                with above_bar(file):
                    write = write or rows.WRITERS[kind](file, classifier.classes, args.top)
                    write(prediction)
                    file.flush()
                tally.add(prediction)
                if sorter:
                    sorter.add(prediction)
                if args.report:
                    kept.append(prediction)
                    report.check_size(len(kept))
        if args.explain and not explain_first:
            tell("\n" + summaries.explanations(classifier.explain(tally.labels)))
        if args.report:
            report.write_report(args.report, kept, classifier, progress=not args.quiet)
    if not args.quiet:
        tell(tally.text(time.perf_counter() - started))
    return command_line.SOME_UNREADABLE if tally.unreadable else 0


if __name__ == "__main__":
    sys.exit(main())
