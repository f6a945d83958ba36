"""Train on a data set's seen classes, and measure the accuracy on its unseen ones."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict

from zsl_app.cli import command_line
from zsl_app.cli.command_line import Parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        "evaluate",
        __doc__,
        "zsl evaluate CUB_200_2011 --extractor fc8+goog+res_fc --attributes --vectors glove --method glap2",
        "zsl evaluate xlsa17/data/AWA2 --attributes --generalized --format json",
        "zsl evaluate features.npz --attributes --method hap --repeats 5 --format latex",
        "zsl evaluate my_photos --unseen held_out.txt --plot confusion.png",
    )
    parser.add_argument(
        "dataset",
        metavar="DATASET",
        help="AwA, CUB, Stanford Dogs, xlsa17, a folder per class, or features as .npz or .mat",
    )
    parser.add_argument("--adapt", action="store_true", help="adapt to the test photos, without their labels")
    parser.add_argument("--generalized", action="store_true", help="also test among seen and unseen classes together")
    parser.add_argument("--format", choices=["table", "json", "csv", "latex"], default="table")
    parser.add_argument("--plot", metavar="FILE", help="draw the confusion matrix as .png, .svg or .pdf")
    parser.add_repeats()
    parser.add_learning()
    parser.add_runtime()
    return command_line.execute(parser, run, argv)


def run(args: argparse.Namespace) -> int:
    from zsl_app import evaluate_model
    from zsl_app.cli import summaries
    from zsl_app.outputs import plots

    if args.plot:
        plots.check_plot_path(args.plot, force=args.force)
    inputs = {
        name: getattr(args, name)
        for name in ("extractor", "attributes", "vectors", "unseen", "adapt", "generalized", "names", "repeats")
    }
    result = evaluate_model(args.dataset, **inputs, settings=command_line.settings(args), **command_line.runtime(args))
    print(json.dumps(asdict(result)) if args.format == "json" else summaries.evaluation(result, args.format))
    if args.plot:
        plots.confusion(args.plot, [item.name for item in result.classes], result.confusion)
    return command_line.SOME_UNREADABLE if result.unreadable else 0
