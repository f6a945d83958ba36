"""How time and memory grow with the training set and the vectors:  python benchmarks/scale.py"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from processes import timed

from zsl_app.glap import tuning
from zsl_app.glap.seen import Seen
from zsl_app.glap.settings import Settings
from zsl_app.glap.statistics import Sample, Statistics
from zsl_app.outputs.terminal import table


def train(photos, size=3024, classes=40):
    """Streams synthetic features of AwA2's size through training, and prints the seconds for each stage."""
    random = np.random.default_rng(0)
    attributes = random.random((classes, 85))
    labels = random.integers(classes, size=2048)
    batch = ((attributes @ random.normal(0, 0.05, (85, size)))[labels] + random.normal(size=(2048, size))).astype("f")
    statistics, sample, start = Statistics.empty(classes, size), Sample(classes), time.perf_counter()
    for _ in range(photos // len(batch)):
        statistics.add(batch, labels)
        sample.add(batch, labels)
    streamed = time.perf_counter()
    tuning.tune(Seen(statistics, {"attributes": attributes}, sample.arrays()), Settings())
    print(f"streaming {streamed - start:.1f} s, tuning {time.perf_counter() - streamed:.1f} s")


def vectors(folder, words=2_000_000, size=300):
    path, row = folder / "vectors.bin", np.random.default_rng(0).normal(size=size).astype("<f4").tobytes()
    with path.open("wb") as file:
        file.write(f"{words} {size}\n".encode())
        file.writelines(f"w{number} ".encode() + row for number in range(words))
    program = f"from embeddings.word_vectors import WordVectors; WordVectors({str(path)!r}).encode(['w7', 'w1999999'])"
    yield "convert 2 million word vectors", timed("-c", program)
    yield "open them again", timed("-c", program)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ZSL_CACHE_DIR"] = str(Path(scratch, "cache"))
        runs = list(vectors(Path(scratch)))
    rows = [[name, f"{run.seconds:.2f}", round(run.megabytes)] for name, run in runs]
    for photos in (37_000, 370_000):
        run = timed(__file__, photos)
        rows.append([f"train on {photos:,} x 3,024 ({run.last_line})", f"{run.seconds:.2f}", round(run.megabytes)])
    print(table(["whole process", "seconds", "peak MB"], rows))


if __name__ == "__main__":
    train(int(sys.argv[1])) if sys.argv[1:] else main()
