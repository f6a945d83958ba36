"""Rerun the GLaP paper's Tables I to III and Figure 2 on any data sets.

Tables I and II take each part of the extractor (default: fc8+goog+res_fc) alone, and Table III all of them together.
"""

import argparse
from collections.abc import Sequence

from zsl_app.cli import command_line
from zsl_app.cli.command_line import Parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        "experiments",
        __doc__,
        "zsl experiments AwA2 CUB_200_2011 Dogs --vectors skipgram --vectors glove --plot figure2.png",
    )
    parser.add_argument("datasets", nargs="+", metavar="DATASET")
    parser.add_argument(
        "--vectors", action="append", metavar="SOURCE", help="word vectors; repeat it for several (default: glove)"
    )
    parser.add_argument("--plot", metavar="FILE", help="draw Figure 2 as .png, .svg or .pdf")
    parser.add_runtime()
    return command_line.execute(parser, run, argv)


def run(args: argparse.Namespace) -> int:
    from zsl_app.api.experiments import INSTANCES, run_experiments
    from zsl_app.cli import summaries
    from zsl_app.outputs import plots

    if args.plot:
        plots.check_plot_path(args.plot, force=args.force)
    results = run_experiments(
        args.datasets, args.extractor or "fc8+goog+res_fc", args.vectors or ["glove"], **command_line.runtime(args)
    )
    print(summaries.experiments(results))
    if args.plot:
        plots.virtual_instances(args.plot, INSTANCES, results.instances)
    return command_line.SOME_UNREADABLE if results.unreadable else 0
