"""Train skipgram or cbow word vectors on your own text, for use with --vectors."""

import argparse
import logging
from collections.abc import Sequence

from zsl_app.cli import command_line
from zsl_app.cli.command_line import Parser, positive


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("vectors", __doc__, "zsl vectors field_guides.txt.gz --kind skipgram -o birds.bin")
    parser.add_argument(
        "corpus", metavar="CORPUS", help="UTF-8 text with a sentence or paragraph a line; may be compressed"
    )
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE", help="the vectors, in word2vec's binary format"
    )
    parser.add_argument("--kind", choices=["skipgram", "cbow"], default="skipgram")
    parser.add_argument("--size", type=positive, default=300, help="dimensions (default: 300)")
    parser.add_argument("--window", type=positive, default=5, help="words of context on each side (default: 5)")
    parser.add_argument("--min-count", type=positive, default=5, help="rarer words are left out (default: 5)")
    parser.add_argument("--epochs", type=positive, default=5, help="passes over the text (default: 5)")
    parser.add_force()
    return command_line.execute(parser, run, argv)


def run(args: argparse.Namespace) -> int:
    from zsl_app import train_vectors

    logging.getLogger("zsl").info("Saved %d words to %s.", train_vectors(**vars(args)), args.output)
    return 0
