"""Results as rows, pages, plots, files and folders. This registry imports no sink, so that `--help` can list them."""

from typing import NamedTuple


class Output(NamedTuple):
    sink: str
    metavar: str | None  # None for an option without a value
    help: str


# By the option of `predict` that gives the destination. Rows are always written, to --output or else to stdout.
OUTPUTS = {
    "--report": Output(
        "zsl_app.outputs.report:Report", "FILE.html", "a page of thumbnails on which to review and correct labels"
    ),
    "--xmp": Output("zsl_app.outputs.sidecars:Sidecars", None, "write the labels as keywords in XMP sidecars"),
    "--sort-into": Output("zsl_app.outputs.sorting:Sorter", "DIR", "copy the photos into a folder per class"),
}
