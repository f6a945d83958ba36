"""Open photos in a local app: type class names, watch them sort, and correct them."""

import argparse
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from zsl_app.cli import command_line
from zsl_app.cli.command_line import Parser, natural
from zsl_common.errors import ZslError

log = logging.getLogger("zsl")


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser("serve", __doc__, "zsl serve ~/Pictures", 'zsl serve ~/Pictures --classes "dog,beach,receipt"')
    parser.add_argument("paths", nargs="+", metavar="PATH", help="photos or folders")
    group = parser.add_classes()
    group.add_argument("--work", metavar="FILE", help="keep the classes and corrections here, not in zsl's data folder")
    parser.add_argument("--port", type=natural, default=0, metavar="N", help="default: any free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_runtime(cache_optional=False, own_networks=True)
    return command_line.execute(parser, run, argv)


def run(args: argparse.Namespace) -> int:
    from zsl_app.api import examples as example_photos
    from zsl_app.api.features import open_model
    from zsl_app.classes import lists
    from zsl_app.models.model import Model
    from zsl_app.web import shelf
    from zsl_app.web.library import Library
    from zsl_app.web.server import Server
    from zsl_app.web.session import Session

    if "-" in args.paths:
        raise ZslError("The app does not read paths from stdin. Name the folders.")
    library, examples = Library(args.paths), example_photos.read(args.examples)
    if args.classes_file:
        specs = lists.read_classes(args.classes_file)
    else:
        specs = (
            example_photos.own_classes(args.examples, examples) if args.classes is None else lists.checked(args.classes)
        )
    runtime = command_line.runtime(args) | {"progress": False}
    model = Model.load(args.model) if args.model else None
    with shelf.opened(library, args.work) as (path, work):
        work = shelf.including(work, specs, examples)
        server = Server(Session(library, path, work, runtime), args.port)
        work.save(path)
        print(server.address, flush=True)
        log.info("%s photos. %s", f"{len(library.paths):,}", library.passed_over)
        log.info("Classes and corrections are saved as you go, in %s", path)
        log.info("Press Ctrl-C to stop.")
        with suppress(KeyboardInterrupt):
            server.run(partial(open_model, model, runtime, fast=args.fast), browser=not args.no_browser)
    return 0
