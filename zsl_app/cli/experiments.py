"""Rerun the GLaP paper's Tables I to III and Figure 2 on any data sets.

Tables I and II take each part of the extractor (default: fc8+goog+res_fc) alone, and Table III all of them together.
"""

import argparse
from collections.abc import Sequence

from zsl_app.cli import command_line
from zsl_app.cli.command_line import Parser
from zsl_common.errors import ZslError


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        "experiments",
        __doc__,
        "zsl experiments AwA2 CUB_200_2011 Dogs --vectors skipgram --vectors glove --plot figure2.png",
        "zsl experiments CUB_200_2011 --table III --split random --repeats 5 --format latex",
    )
    parser.add_argument("datasets", nargs="+", metavar="DATASET", help="folders, or features as .npz or .mat")
    parser.add_argument(
        "--vectors",
        action="append",
        metavar="SOURCE",
        help="word vectors, or none; repeat it for several (default: glove)",
    )
    parser.add_argument("--plot", metavar="FILE", help="draw Figure 2 as .png, .svg or .pdf")
    parser.add_argument("--table", action="append", choices=["I", "II", "III"], help="only this one; may be repeated")
    parser.add_argument("--format", choices=["table", "csv", "latex"], default="table")
    parser.add_repeats()
    parser.add_split(parser.add_argument_group("splits"))
    parser.add_runtime()
    return command_line.execute(parser, run, argv)


def run(args: argparse.Namespace) -> int:
    from zsl_app.api.experiments import INSTANCES, run_experiments
    from zsl_app.cli import summaries
    from zsl_app.outputs import plots

    tables = args.table or ["I", "II", "III"]
    if args.plot and set(tables) == {"III"}:
        raise ZslError("Figure 2 is drawn from the runs for Table I. Add --table I, or leave out --plot.")
    if args.plot:
        plots.check_plot_path(args.plot, force=args.force)
    results = run_experiments(
        args.datasets,
        args.extractor,
        args.vectors and [source for source in args.vectors if source != "none"],
        tables=tables,
        unseen=args.unseen,
        repeats=args.repeats,
        seed=args.seed or 0,
        **command_line.runtime(args),
    )
    print(summaries.experiments(results, tables, args.format))
    if args.plot:
        plots.virtual_instances(args.plot, INSTANCES, results.instances)
    return command_line.SOME_UNREADABLE if results.unreadable else 0
