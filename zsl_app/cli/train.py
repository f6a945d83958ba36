"""Make a model from labelled photos, or add classes and photos to one."""

import argparse
import logging
from collections.abc import Sequence

from zsl_app.cli import command_line
from zsl_app.cli.command_line import Parser
from zsl_common.errors import ZslError

log = logging.getLogger("zsl")


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        "train",
        __doc__,
        "zsl train my_photos --attributes species.csv -o species.safetensors",
        "zsl train CUB_200_2011 --extractor res_fc --attributes --method glap2 -o cub.safetensors",
        "zsl train more_photos --update species.safetensors --attributes more.csv -o species.safetensors",
    )
    parser.add_argument(
        "dataset",
        nargs="?",
        metavar="DATASET",
        help="a folder per class, AwA, CUB, Stanford Dogs, or features as .npz or .mat",
    )
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the model to write")
    parser.add_argument("--update", metavar="MODEL", help="add to this model; its old photos are not needed")
    parser.add_argument("--classes", metavar="A,B,C", help="with --update: names of new classes without photos")
    parser.add_learning()
    parser.add_runtime()
    return command_line.execute(parser, run, argv)


def run(args: argparse.Namespace) -> int:
    from zsl_app import Model, train_model, update_model

    read = [args.attributes, args.vectors, args.unseen, *command_line.checkpoints(args).values()]
    Model.claim(args.output, force=args.force, inputs=read)
    settings, runtime = command_line.settings(args), command_line.runtime(args)
    if args.update:
        if settings or args.unseen or args.extractor or not args.names:
            raise ZslError("An update keeps the model's extractor, split and settings. Leave those options out.")
        old = Model.load(args.update)
        model = update_model(
            old, args.dataset, classes=args.classes, attributes=args.attributes, vectors=args.vectors, **runtime
        )
    elif args.dataset and args.classes is None:
        inputs = {name: getattr(args, name) for name in ("extractor", "attributes", "vectors", "unseen", "names")}
        model = train_model(args.dataset, **inputs, settings=settings, **runtime)
    else:
        raise ZslError(
            "Give a data set to train on; or, to add to a model, --update MODEL. --classes goes with --update."
        )
    model.save(args.output, force=args.force)
    log.info(
        "Saved %s: %d seen and %d unseen classes, of which it predicts %d.",
        args.output,
        len(model.seen),
        len(model.unseen),
        len(model.targets),
    )
    if model.validation_accuracy is not None and not args.update:
        log.info("Top-1 among small groups of held-out seen classes: %.1f%%.", model.validation_accuracy)
    return command_line.SOME_UNREADABLE if model.unreadable else 0
