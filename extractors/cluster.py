"""The same pipeline spread over a Ray cluster with Ray Data, into the caller's store."""

import itertools
import logging
import os
import socket
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from extractors.engine import Job
from extractors.feature_cache import Store
from extractors.pipeline import Extractor, Lookup, Quality
from zsl_common.errors import ZslError

_ROUND = 200_000  # paths handed to the cluster at a time, which bounds the caller's memory


class Worker:
    """One model on one core or one GPU."""

    def __init__(self, name: str, checkpoints: Mapping[str, str], device: str, quality: Quality, cores: int) -> None:
        extractor = Extractor(name, checkpoints=checkpoints, device=device, quality=quality, cores=cores)
        self.engine, self.keys = extractor.engine(device), extractor.keys(device)

    def __call__(self, batch: Mapping[str, np.ndarray]) -> dict[str, list[Any]]:
        # Bytes travel as hex: Arrow takes only UTF-8 text, and NumPy drops a byte string's trailing zeros.
        rows = zip(batch["path"], batch["parts"], strict=True)
        jobs = [Job(os.fsdecode(bytes.fromhex(path)), [int(part) for part in parts.split()]) for path, parts in rows]
        size = self.engine.batch
        calls = [self.engine.submit(jobs[start : start + size]) for start in range(0, len(jobs), size)]
        outcomes = [outcome for call in calls for outcome in call.result()]
        return {
            "digest": [(outcome.digest or b"").hex() for outcome in outcomes],
            "keys": ["\n".join(self.keys[part] for part in outcome.features) for outcome in outcomes],
            "features": [" ".join(x.tobytes().hex() for x in outcome.features.values()) for outcome in outcomes],
        }


@contextmanager
def joined(address: str, device: str) -> Iterator[str]:
    """Join a running cluster, and yield the device that its workers will use."""
    try:
        import ray
    except ImportError as error:
        raise ZslError('--ray needs Ray. In the zsl checkout, run: pip install ".[ray]"') from error
    try:
        if address != "auto":  # Ray would retry a dead address for minutes, and start a cluster for "local"
            place = urlsplit(f"//{address}")
            if not (place.hostname and place.port):
                raise ValueError("give it as HOST:PORT or auto")
            socket.create_connection((place.hostname, place.port), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError) as error:
        raise ZslError(
            f"No Ray cluster answers at {address} ({error}). Check the address, or run `ray start`."
        ) from error
    try:
        has_gpus = bool(ray.cluster_resources().get("GPU"))
        if device == "mps" or (device == "cuda" and not has_gpus):
            raise ZslError(f"The Ray cluster has no {device} device. Use --device cpu.")
        yield "cuda" if has_gpus and device != "cpu" else "cpu"
    finally:
        ray.shutdown()


def cores_for_each_gpu(nodes: Iterable[Mapping[str, float]]) -> int:
    """What every node with GPUs can give each of them, since a worker has to fit on one node."""
    return min(int(node.get("CPU", 0) // node["GPU"]) for node in nodes if node.get("GPU"))


def compute(extractor: Extractor, device: str, paths: Iterable[str], store: Store) -> Iterator[tuple[int, int]]:
    """Store the features that `paths` lack, yielding counts of photos dealt with and photos computed."""
    import ray
    import ray.data

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    resources = ray.cluster_resources()
    workers = int(resources["GPU" if device == "cuda" else "CPU"])
    cores = cores_for_each_gpu([node["Resources"] for node in ray.nodes() if node["Alive"]]) if device == "cuda" else 1
    batch = 1024 if device == "cuda" else 16
    lookup, paths = Lookup(extractor, store, [device]), iter(paths)

    while True:
        uncached, count = {}, 0
        for path in itertools.islice(paths, _ROUND):
            count += 1
            known, parts = lookup(path)
            if parts:
                uncached[known.digest] = {
                    "path": os.fsencode(Path(path).absolute()).hex(),
                    "parts": " ".join(map(str, parts)),
                }
        if not count:
            return
        yield count - len(uncached), 0
        if not uncached:
            continue
        blocks = -(-len(uncached) // batch)
        results = ray.data.from_items(list(uncached.values()), override_num_blocks=blocks).map_batches(
            Worker,
            fn_constructor_args=(extractor.name, extractor.checkpoints, device, extractor.quality, max(1, cores)),
            compute=ray.data.ActorPoolStrategy(min_size=1, max_size=workers, initial_size=min(workers, blocks)),
            batch_size=batch,
            num_cpus=cores,
            num_gpus=int(device == "cuda"),
        )
        try:
            for result in results.iter_batches(batch_size=None):
                rows = list(zip(result["digest"], result["keys"], result["features"], strict=True))
                store.put(
                    [
                        (key, bytes.fromhex(digest), np.frombuffer(bytes.fromhex(feature), np.float32))
                        for digest, keys, features in rows
                        for key, feature in zip(keys.splitlines(), features.split(), strict=True)
                    ]
                )
                yield len(rows), sum(bool(digest) for digest, _, _ in rows)
        except ray.exceptions.RayError as error:
            reason = str(error).strip().splitlines()[-1]
            raise ZslError(
                f"The Ray job failed ({reason}). Finished work is kept; every node needs zsl installed."
            ) from error
