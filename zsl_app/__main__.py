"""Sort photos into classes that have no training photos.

commands:
  predict      label photos
  serve        sort and correct photos in a local app
  search       find photos by words, or by a photo
  cache        compute, export or tidy cached features
  train        make a model from labelled photos, or add to one
  evaluate     measure a method on a data set's unseen classes
  experiments  rerun the GLaP paper's tables and figure
  vectors      train word vectors on your own text
"""

import importlib
import sys

from zsl_app.cli.command_line import Parser

COMMANDS = ("predict", "serve", "search", "cache", "train", "evaluate", "experiments", "vectors")


def main() -> int:
    parser = Parser(
        "", __doc__, "zsl predict photo.jpg", 'zsl predict ~/Pictures --classes "dog,food,person"', "zsl predict --help"
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    command = parser.parse_args(sys.argv[1:2] or ["--help"]).command
    return importlib.import_module(f"zsl_app.cli.{command}").main(sys.argv[2:])


if __name__ == "__main__":
    sys.exit(main())
