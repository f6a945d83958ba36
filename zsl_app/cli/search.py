"""Find photos by words in any language, or by a photo that they are like."""

import argparse
import logging
import sys
import time
from collections.abc import Sequence

from zsl_app.cli import command_line
from zsl_app.cli.command_line import Parser, positive
from zsl_common.errors import ZslError


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        "search",
        __doc__,
        'zsl search ~/Pictures --text "a dog on a beach"',
        "zsl search ~/Pictures --like favourite.jpg --top 50 --format csv",
    )
    parser.add_argument("paths", nargs="+", metavar="PATH", help="photos or folders; - reads paths from stdin")
    query = parser.add_mutually_exclusive_group(required=True)
    query.add_argument("--text", metavar="WORDS", help="what the photos show")
    query.add_argument("--like", metavar="PHOTO", help="a photo, or a folder of them")
    parser.add_argument("--top", type=positive, default=20, metavar="K", help="photos to give (default: 20)")
    parser.add_argument("--format", choices=["table", "csv", "jsonl"], default="table")
    parser.add_runtime(own_networks=True)
    return command_line.execute(parser, run, argv)


def run(args: argparse.Namespace) -> int:
    started = time.perf_counter()
    from zsl_app.api import features
    from zsl_app.api.search import search_photos
    from zsl_app.outputs.hits import write_hits

    paths = features.check(command_line.paths(args.paths))
    hits = search_photos(paths, text=args.text, like=args.like, top=args.top, **command_line.runtime(args))
    if not hits.searched:
        raise ZslError(command_line.NO_PHOTOS)
    write_hits(sys.stdout, hits, args.format)
    seconds = time.perf_counter() - started
    logging.getLogger("zsl").info("The best %d of %s photos, in %.1f s.", len(hits), f"{hits.searched:,}", seconds)
    return command_line.SOME_UNREADABLE if hits.unreadable else 0
