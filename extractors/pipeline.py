"""The one extraction pipeline: look each photo up, compute what is missing, and deliver in order."""

import itertools
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from extractors import devices, identity, photos, registry
from extractors.cpu import CpuEngine, usable_cores
from extractors.engine import Engine, Job, Outcome
from extractors.feature_cache import Store
from extractors.file_index import FileIndex
from extractors.network import Network
from extractors.photos import InMemory, Photo
from zsl_common.files import StrPath

# "fast" is int8 or float16 where accuracy holds; "exact" is float32 without reduced-size decoding.
Quality = Literal["fast", "float32", "exact"]

_BATCH = 1 << 20  # numbers in the features that are delivered together, at most
_PATIENCE = 0.25  # seconds that a finished photo waits for others before it is stored and delivered
_WINDOW = 2048  # photos looked up ahead of the first unfinished one


@dataclass
class Batch:
    photos: list[Photo]
    errors: list[str | None]
    features: np.ndarray  # one row for each photo without an error
    computed: int  # photos that went through a network
    digests: list[bytes | None] = field(default_factory=list)  # of those rows' files, straight from the pipeline

    @classmethod
    def joined(cls, pieces: Iterable["Batch"], size: int) -> "Batch":
        batches = [cls([], [], np.empty((0, size), np.float32), 0), *pieces]
        return cls(
            [photo for batch in batches for photo in batch.photos],
            [error for batch in batches for error in batch.errors],
            np.concatenate([batch.features for batch in batches]),
            sum(batch.computed for batch in batches),
        )

    def split(self, size: int) -> Iterator["Batch"]:
        """In pieces of up to `size` photos."""
        rows = np.cumsum([0, *(error is None for error in self.errors)])
        for start in range(0, len(self.photos), size):
            stop = min(start + size, len(self.photos))
            photos, read = slice(start, stop), slice(rows[start], rows[stop])
            yield Batch(
                self.photos[photos], self.errors[photos], self.features[read], self.computed, self.digests[read]
            )


@dataclass
class _Item:
    photo: Photo
    outcome: Outcome = field(default_factory=Outcome)
    missing: list[int] = field(default_factory=list)
    task: tuple[Future[list[Outcome]], int] | None = None  # the engine's call, and this photo's place in it
    twin: "_Item | None" = None  # an earlier photo with the same content, not stored yet


class Extractor:
    """One backbone or a `+` concatenation of several."""

    def __init__(
        self,
        name: str = registry.DEFAULT,
        *,
        checkpoints: Mapping[str, StrPath] | None = None,
        device: str = "auto",
        quality: Quality = "fast",
        cores: int | None = None,
    ) -> None:
        parts = registry.parse(name, checkpoints)
        devices.check(device)
        self.name = "+".join(parts)
        self.checkpoints = {part: str(backbone.checkpoint) for part, backbone in parts.items() if backbone.checkpoint}
        self.device, self.quality, self._cores = device, quality, cores
        self.networks = [Network(backbone) for backbone in parts.values()]
        self.size = sum(network.size for network in self.networks)
        self._engines: dict[tuple[str, int | None], Engine] = {}
        self._process = os.getpid()

    def keys(self, device: str) -> list[str]:
        """Each part's cache key, as computed on `device`."""
        return [keys[0] for keys in self.usable_keys(device)]

    def usable_keys(self, device: str) -> list[list[str]]:
        parts = zip(self.networks, self._precisions(device), strict=True)
        return [network.cache_keys(precision, reduced=self.quality != "exact") for network, precision in parts]

    def stream(self, inputs: Iterable[Photo | None], store: Store | None = None) -> Iterator[Batch]:
        """Every photo once, in the order given, in memory that does not grow with their number.

        A None among the inputs says that the next may be long in coming, so all before it are delivered first.
        """
        return _Run(self, inputs, store).batches()

    def engine(self, device: str, *, alone: bool = False) -> Engine:
        """The engine for `device`, started on first use and kept. A photo `alone` needs no count of the cores."""
        self._leave_to_parent()
        cores = None if alone and not self._engines else self._cores or usable_cores()
        if (device, cores) not in self._engines:
            self.close()
            sides = [None if self.quality == "exact" else net.preprocessing.decode_side for net in self.networks]
            if device == "cpu":
                self._engines[device, cores] = CpuEngine(self.networks, self._precisions(device), sides, cores)
            else:
                from extractors.gpu import GpuEngine

                backbones = [network.backbone for network in self.networks]
                half = self.quality == "fast"
                self._engines[device, cores] = GpuEngine(backbones, device, sides, cores or 1, half=half)
        return self._engines[device, cores]

    def follow(self, other: "Extractor") -> None:
        """Use the GPU if `other` has found its job large enough for that."""
        self.device = next((device for device, _ in other._engines if device != "cpu"), self.device)

    def close(self) -> None:
        """Free the networks and the workers. They start again if they are needed."""
        self._leave_to_parent()
        while self._engines:
            self._engines.popitem()[1].close()

    def _leave_to_parent(self) -> None:
        """A forked process inherits the engines without their threads, and would wait for those for ever."""
        if self._process != os.getpid():
            self._engines, self._process = {}, os.getpid()

    def _precisions(self, device: str) -> list[str]:
        if self.quality != "fast":
            return ["float32"] * len(self.networks)
        return ["float16" if device != "cpu" else "int8" if net.backbone.int8 else "float32" for net in self.networks]


class Lookup:
    """Finds what the store has of a photo, as computed on any device that the extractor may use."""

    def __init__(self, extractor: Extractor, store: Store | None, allowed: Sequence[str] = ()) -> None:
        if not allowed:
            allowed = (
                ["cpu", *filter(None, [devices.likely_gpu()])] if extractor.device == "auto" else [extractor.device]
            )
        self._store, self.index = store, FileIndex(store) if store else None
        by_part = zip(*map(extractor.usable_keys, allowed), strict=True)
        self._keys = [list(dict.fromkeys(itertools.chain(*keys))) for keys in by_part]

    def __call__(self, photo: Photo) -> tuple[Outcome, list[int]]:
        """What is known, and the parts that are still to compute."""
        outcome = Outcome()
        if self.index and not isinstance(photo, InMemory):
            try:
                outcome.digest, first = self.index(photo)
            except (photos.UnreadableError, OSError) as error:
                return Outcome(error=photos.reason(error)), []
            outcome.features = self.stored(outcome.digest)
            if first != outcome.digest and len(outcome.features) < len(self._keys):
                self._carry_over(photo, first, outcome)
        return outcome, [part for part in range(len(self._keys)) if part not in outcome.features]

    def stored(self, digest: bytes) -> dict[int, np.ndarray]:
        """By part."""
        found = {}
        for part, keys in enumerate(self._keys):
            for key in keys:
                if self._store and (feature := self._store.get(key, digest)) is not None:
                    found[part] = feature
                    break
        return found

    def _carry_over(self, photo: StrPath, first: bytes, outcome: Outcome) -> None:
        """Features that are stored under the photo's `first` hash; see `identity`."""
        assert self._store and outcome.digest
        keys = ((part, key) for part, keys in enumerate(self._keys) for key in keys if part not in outcome.features)
        found = [(part, key, feature) for part, key in keys if (feature := self._store.get(key, first)) is not None]
        if found and identity.was_read_the_same(photo):
            self._store.put([(key, outcome.digest, feature) for _, key, feature in found])
            outcome.features |= {part: feature for part, _, feature in found}


class _Run:
    def __init__(self, extractor: Extractor, inputs: Iterable[Photo | None], store: Store | None) -> None:
        self.extractor, self.source, self.store = extractor, iter(inputs), store
        self.inputs: Iterator[Photo] = iter(())  # up to the next pause
        self.is_over = False
        self.gpu = devices.likely_gpu() if extractor.device == "auto" else None
        self.device = "cpu" if extractor.device == "auto" else extractor.device
        self.lookup = Lookup(extractor, store)
        self.engine: Engine | None = None
        self.ahead: deque[Photo] = deque()  # read early, to size the job
        self.queue: deque[_Item] = deque()
        self.unsent: list[_Item] = []
        self.unstored: dict[bytes, _Item] = {}
        self.computing = 0

    def batches(self) -> Iterator[Batch]:
        while not self.is_over:
            self.inputs = self._until_pause()
            yield from self._drain()

    def _until_pause(self) -> Iterator[Photo]:
        for photo in self.source:
            if photo is None:
                return
            yield photo
        self.is_over = True

    def _drain(self) -> Iterator[Batch]:
        done: list[_Item] = []
        deadline = time.monotonic() + _PATIENCE
        while self._refill():
            done.append(self._finish(self.queue.popleft()))
            if len(done) * self.extractor.size >= _BATCH or time.monotonic() > deadline:
                yield self._deliver(done)
                done, deadline = [], time.monotonic() + _PATIENCE
        if done:
            yield self._deliver(done)

    def _refill(self) -> bool:
        """Keep the engine busy; false when no photo is left."""
        while len(self.queue) < _WINDOW and (not self.engine or self.computing < self.engine.batch * self.engine.depth):
            if not self.ahead:
                self.ahead.extend(itertools.islice(self.inputs, 1))
            if not self.ahead:
                self._send()
                break
            self._admit(self.ahead.popleft())
        return bool(self.queue)

    def _admit(self, photo: Photo) -> None:
        item = _Item(photo, *self.lookup(photo))
        self.queue.append(item)
        if item.missing and (digest := item.outcome.digest) and self.unstored.setdefault(digest, item) is not item:
            item.twin, item.missing = self.unstored[digest], []
        if item.missing:
            self.engine = self.engine or self._start_engine()
            self.computing += 1
            self.unsent.append(item)
            if len(self.unsent) >= self.engine.batch:
                self._send()

    def _start_engine(self) -> Engine:
        self.ahead.extend(itertools.islice(self.inputs, 1))
        if self.gpu and self.ahead and self._repays_gpu() and devices.usable(self.gpu):
            self.device = self.gpu
        return self.extractor.engine(self.device, alone=self.is_over and not self.ahead)

    def _repays_gpu(self) -> bool:
        enough = devices.PHOTOS_PER_CORE_TO_REPAY_GPU * usable_cores()
        for photo in itertools.islice(self.inputs, 4 * enough):
            self.ahead.append(photo)
            if isinstance(photo, InMemory):  # these are too large to hold by the thousand
                break
        if len(self.ahead) < enough:
            return False
        sample = list(self.ahead)[:: max(1, len(self.ahead) // 64)]
        return len(self.ahead) * sum(bool(self.lookup(photo)[1]) for photo in sample) >= enough * len(sample)

    def _send(self) -> None:
        if self.engine and self.unsent:
            future = self.engine.submit([Job(item.photo, item.missing) for item in self.unsent])
            for place, item in enumerate(self.unsent):
                item.task = future, place
            self.unsent = []

    def _finish(self, item: _Item) -> _Item:
        if item.twin:
            item.outcome = item.twin.outcome
        elif item.missing:
            if not item.task:
                self._send()
            assert item.task
            result = item.task[0].result()[item.task[1]]
            self.computing -= 1
            if not result.error and item.outcome.features and result.digest != item.outcome.digest:
                result = Outcome(error="the file changed while it was being read; run again")
            result.features |= item.outcome.features
            item.outcome = result
        return item

    def _deliver(self, items: list[_Item]) -> Batch:
        good = [item for item in items if not item.outcome.error]
        if self.store and self.lookup.index:
            keys = self.extractor.keys(self.device)
            new = [(item.outcome, part) for item in good for part in item.missing]
            rows = [(keys[part], it.digest, it.features[part]) for it, part in new if it.digest]
            self.store.put(rows + self.lookup.index.take_new())
            self.unstored = {it.outcome.digest: it for it in self.queue if it.missing and it.outcome.digest}
        parts = range(len(self.extractor.networks))
        pieces = [item.outcome.features[part] for item in good for part in parts]
        features = np.concatenate([np.empty(0, np.float32), *pieces]).reshape(len(good), self.extractor.size)
        errors, computed = [item.outcome.error for item in items], sum(bool(item.missing) for item in good)
        return Batch([item.photo for item in items], errors, features, computed, [item.outcome.digest for item in good])
