"""What every command shares: options, notices, and how errors end a run. It imports nothing heavy."""

import argparse
import errno
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from zsl_app import __version__
from zsl_app.glap.methods import METHODS
from zsl_app.glap.settings import RECONSTRUCTIONS
from zsl_common.errors import ZslError
from zsl_common.progress import above_bar
from zsl_common.safe_text import for_terminal

if TYPE_CHECKING:
    from zsl_app.api.features import Runtime

SOME_UNREADABLE, WRONG_CALL, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141
NO_PHOTOS = "No photos found in the paths on stdin. Check the program that gives them."


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str | None, *examples: str) -> None:
        epilog = "examples:\n" + "\n".join(f"  {example}" for example in examples)
        super().__init__(
            f"zsl {command}".strip(), None, description, epilog, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        self.add_argument("--version", action="version", version=f"zsl {__version__}")

    def error(self, message: str) -> NoReturn:
        self.exit(WRONG_CALL, f"zsl: {for_terminal(message)}. See `{self.prog} --help`.\n")

    def add_runtime(self, *, cache_optional: bool = True, own_networks: bool = False) -> None:
        """A command with `own_networks` takes no others, and writes no file."""
        group = self.add_argument_group("features")
        self.set_defaults(checkpoint=[])
        if not own_networks:
            group.add_argument(
                "--extractor", metavar="E", help="siglip2, fc8, goog, res_fc, a timm model, or several joined by +"
            )
            group.add_argument(
                "--checkpoint",
                metavar="PART=FILE",
                action="append",
                default=[],
                help="local weights in place of a download",
            )
            self.add_force()
        group.add_argument(
            "--device", choices=["auto", "cpu", "cuda", "mps"], default="auto", help="auto takes a GPU for a large job"
        )
        group.add_argument("--exact", action="store_true", help="float32 and full-size decoding: slower")
        if cache_optional:
            group.add_argument("--no-cache", action="store_true", help="neither read nor store cached features")
        self.add_argument("-q", "--quiet", action="store_true", help="no progress, notices or summary")

    def add_classes(self) -> argparse._ArgumentGroup:
        group = self.add_argument_group("classes")
        names = group.add_mutually_exclusive_group()
        names.add_argument("--classes", metavar="A,B,C", help="class names in any language, separated by commas")
        names.add_argument(
            "--classes-file", metavar="FILE", help="a class a line, or a table: class, synonyms, description"
        )
        group.add_argument("--fast", action="store_true", help="a quicker, smaller model that knows only English nouns")
        group.add_argument("--model", metavar="FILE", help="a model from `zsl train`")
        group.add_argument(
            "--examples",
            action="append",
            metavar="DIR",
            help="a folder per class of labelled photos, or corrections from a report or `zsl serve`; may be repeated",
        )
        return group

    def add_force(self) -> None:
        self.add_argument("--force", action="store_true", help="replace an output file that zsl did not write")

    def add_learning(self) -> None:
        group = self.add_argument_group("learning")
        group.add_argument(
            "--attributes",
            nargs="?",
            const=True,
            metavar="FILE",
            help="a table with a class a row; alone, the data set's own",
        )
        group.add_argument(
            "--vectors", metavar="SOURCE", help="minilm, glove, skipgram, cbow or a file, for the class names"
        )
        group.add_argument(
            "--no-names", action="store_false", dest="names", help="do not let SigLIP 2 read the class names"
        )
        self.add_split(group)
        group.add_argument("--method", choices=METHODS, help="default: posterior")
        group.add_argument("--reconstruction", choices=RECONSTRUCTIONS, help="default: kernel")
        group.add_argument(
            "--lambda", type=float, dest="lam", metavar="L", help="weight of seen against virtual data, 0 to 1"
        )
        group.add_argument(
            "--instances", type=positive, metavar="N", help="virtual instances a class; default: closed form"
        )
        group.add_argument("--sigma", type=float, help="spread of virtual instances; default: that of the seen classes")

    def add_split(self, group: argparse._ArgumentGroup) -> None:
        split = group.add_mutually_exclusive_group()
        split.add_argument("--unseen", metavar="FILE", help="the classes to hold out, one a line")
        split.add_argument(
            "--split",
            choices=["standard", "proposed", "random"],
            dest="unseen",
            help="a published split of AwA or CUB, or a quarter of the classes by --seed",
        )
        group.add_argument("--seed", type=natural, help="for folds, sampling and unpublished splits; default: 0")

    def add_repeats(self) -> None:
        self.add_argument(
            "--repeats", type=positive, default=1, metavar="N", help="run with N seeds, for the mean and the spread"
        )


def natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def positive(text: str) -> int:
    if not natural(text):
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def share(text: str) -> float:
    """From 0 to 1, or in percent with its sign."""
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not from 0 to 1, or from 0% to 100%")
    return value


def checkpoints(args: argparse.Namespace) -> dict[str, str]:
    files = {}
    for text in args.checkpoint:
        part, equals, file = text.partition("=")
        files[part if equals else args.extractor or ""] = file if equals else text
    if any("+" in part or not part for part in files):
        raise ZslError("Say which part a checkpoint is for, as in --checkpoint goog=googlenet.pth.")
    return files


def runtime(args: argparse.Namespace) -> "Runtime":
    cache = not getattr(args, "no_cache", False)
    return {
        "checkpoints": checkpoints(args),
        "device": args.device,
        "exact": args.exact,
        "cache": cache,
        "progress": not args.quiet,
    }


def settings(args: argparse.Namespace) -> dict[str, Any]:
    names = ("method", "reconstruction", "lam", "instances", "sigma", "seed")
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def paths(given: Sequence[str]) -> Iterable[object]:
    """The paths on the command line; for `-`, those on stdin."""
    if "-" not in given:
        return given
    from zsl_app.cli.stdin import read_paths

    return (path for item in given for path in (read_paths() if item == "-" else [item]))


def tell(text: str) -> None:
    with above_bar(sys.stderr):
        print(text, file=sys.stderr)


class _Notices(logging.Handler):
    """Each notice once, as plain text."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self._said:
            self._said.add(text)
            tell(for_terminal(text))


def is_closed_pipe(error: OSError, platform: str = sys.platform) -> bool:
    return error.errno == errno.EPIPE or (platform == "win32" and error.errno == errno.EINVAL and not error.filename)


def _stop(number: int, _: object) -> NoReturn:
    """As Ctrl-C does, so that drafts are removed on the way out."""
    raise KeyboardInterrupt(number)


def execute(parser: Parser, run: Callable[[argparse.Namespace], int], argv: Sequence[str] | None) -> int:
    """Parse, run, and turn whatever ends the run into one message and an exit status."""
    args = parser.parse_intermixed_args(argv)
    log = logging.getLogger("zsl")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.WARNING if getattr(args, "quiet", False) else logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
    for name in ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ():
        if hasattr(signal, name) and signal.getsignal(signal.Signals[name]) == signal.SIG_DFL:
            signal.signal(signal.Signals[name], _stop)
    try:
        status = run(args)
        sys.stdout.flush()
    except KeyboardInterrupt as stop:
        status = 128 + stop.args[0] if stop.args else INTERRUPTED
        message = "Interrupted. Run it again to go on from the cached features."
    except ZslError as error:
        status, message = WRONG_CALL, str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
        status, message = WRONG_CALL, f"{cause}. Check the path, its permissions and the free space, then run again."
        if is_closed_pipe(error):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's own last flush would complain
            status, message = PIPE_CLOSED, "Stopped, because the program reading the output closed it."
    else:
        return status
    tell(f"zsl: {for_terminal(message)}")
    return status
