"""Every command on cached photos of 3 MB:  python benchmarks/reruns.py DATA   (Linux; about 10 minutes)

DATA is the folder of labelled sets that accuracy.py takes. Their photos are repeated and filled out with holes, so as
many are in doubt as in a real library. A rerun is the same command again, and each figure is a median of three.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
from fixtures import cached_library
from processes import timed
from serve import CLASSES, SETS

from zsl_app.outputs.terminal import table

SIZE = 3_000_000
LARGE, SMALL = 20_000, 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the libraries, which are then used again")
    args, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = args.keep or Path(scratch), Path(scratch)
        os.environ["ZSL_CACHE_DIR"] = str(folder / "cache")
        for count in (SMALL, LARGE):
            photos = cached_library(folder / f"{count} of 3 MB", count, [args.data / name for name in SETS], SIZE)
            predict = "predict", photos, "--classes", CLASSES, "-o", out / "rows.csv"
            commands = {
                "predict": predict,
                "predict --fast": (*predict, "--fast"),
                "search": ("search", photos, "--text", "red flowers"),
                "predict --xmp": (*predict, "--xmp"),
                "predict --sort-into --link": (*predict, "--sort-into", out / f"sorted {count}", "--link"),
            }
            if count == SMALL:  # a report reads every photo, and tags have features of their own to compute
                commands["predict --report"] = *predict, "--report", out / "report.html"
                commands["predict --tags"] = *predict, "--tags"
            for name, command in commands.items():
                first, *again = (timed("-m", "zsl_app", *command) for _ in range(4))
                seconds, megabytes, read = np.median([(it.seconds, it.megabytes, it.read) for it in again], axis=0)
                rows.append([name, f"{count:,}", first.seconds, f"{seconds:.2f}", round(megabytes), round(read / 1e6)])
    print(table(["command", "photos", "first, s", "rerun, s", "peak MB", "MB read, the cache included"], rows))


if __name__ == "__main__":
    main()
