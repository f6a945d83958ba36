"""Compute photos' features into the cache that every command shares; export them; or look after the cache."""

import argparse
import logging
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from zsl_app.cli import command_line
from zsl_app.cli.command_line import Parser, natural
from zsl_common.errors import ZslError

log = logging.getLogger("zsl")


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        "cache",
        __doc__,
        "zsl cache ~/Pictures",
        "zsl cache CUB_200_2011/images --extractor fc8+goog+res_fc --export cub.npz",
        "zsl cache --info",
    )
    parser.add_argument("paths", nargs="*", metavar="PATH", help="photos or folders; - reads paths from stdin")
    parser.add_argument(
        "--export", metavar="FILE", help="write float32 features to .npz, or to .mat in the xlsa17 layout"
    )
    parser.add_argument("--fast", action="store_true", help="only what `predict --fast` needs")
    parser.add_argument("--tags", action="store_true", help="also what `predict --tags` needs")
    parser.add_argument("--ray", metavar="ADDRESS", help="compute on a running Ray cluster: HOST:PORT or auto")
    upkeep = parser.add_argument_group("upkeep").add_mutually_exclusive_group()
    upkeep.add_argument("--info", action="store_true", help="show the cache's place, size and entries")
    upkeep.add_argument(
        "--prune",
        type=natural,
        nargs="?",
        const=90,
        metavar="DAYS",
        help="drop features unused for this long (default: 90)",
    )
    upkeep.add_argument("--clear", action="store_true", help="delete all cached features")
    parser.add_runtime(cache_optional=False)
    return command_line.execute(parser, run, argv)


def run(args: argparse.Namespace) -> int:
    if bool(args.paths) == (args.info or args.clear or args.prune is not None):
        raise ZslError("Give either photos and folders, or one of --info, --prune and --clear.")
    return _compute(args) if args.paths else _upkeep(args)


def _compute(args: argparse.Namespace) -> int:
    from zsl_app.api import features
    from zsl_app.outputs import exports

    paths = features.check(command_line.paths(args.paths))
    if args.ray:
        paths = features.check([path for path in paths if path is not features.PAUSE])
    if args.export:
        exports.check_export_path(
            args.export, force=args.force, inputs=[*args.paths, *command_line.checkpoints(args).values()]
        )
    counts: Counter[str] = Counter()

    def counted(source: features.Features) -> Iterator[Any]:
        for batch in source.stream(paths, must_store=True):
            counts.update(
                read=len(batch.features), computed=batch.computed, failed=len(batch.photos) - len(batch.features)
            )
            for photo, error in zip(batch.photos, batch.errors, strict=True):
                if error:
                    log.warning("Skipped %s: %s.", photo, error)
            yield batch

    # Without an export, the point is to fill the cache for other commands, so it takes their networks and precision.
    runtime = command_line.runtime(args)
    if args.export or args.extractor or args.fast:
        if args.tags:
            raise ZslError("--tags is for the default model. Leave out --export, --extractor and --fast.")
        source = features.Features(args.extractor, fast=not args.export, **runtime)
    else:
        kind = features.open_model(None, runtime)
        source = features.Features.of(kind.with_regions if args.tags else kind.all_views, runtime)
    with source:
        if args.export:
            exports.check_export_size(args.export, lambda: features.count(paths), sum(source.parts))
        if args.ray:
            counts["computed"] = source.compute_on_cluster(paths, args.ray)
        if args.export:
            exports.export(args.export, counted(source), source.description)
        else:
            deque(counted(source), maxlen=0)
    if not counts["read"] + counts["failed"]:
        raise ZslError(command_line.NO_PHOTOS)
    cached = counts["read"] - counts["computed"]
    log.info(
        "Photos: %d computed, %d cached, %d unreadable.",
        counts["computed"],
        cached,
        counts["failed"],
    )
    return command_line.SOME_UNREADABLE if counts["failed"] else 0


def _upkeep(args: argparse.Namespace) -> int:
    from extractors import feature_cache
    from zsl_app.outputs.terminal import table

    if args.clear:
        feature_cache.clear()
        log.info("Deleted the cached features.")
        return 0
    with closing(feature_cache.FeatureCache(required=not args.info)) as store:
        if args.prune is not None:
            log.info("Dropped %d features.", store.prune(args.prune))
        print(table(["extractor", "entries"], list(store.counts().items())) + "\n")
    for path, size in feature_cache.sizes().items():
        print(f"{size / 1e6:9.1f} MB  {path}")
    return 0
