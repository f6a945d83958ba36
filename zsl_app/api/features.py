"""Photos to features, through the cache."""

import logging
import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import closing, nullcontext
from typing import Any, Self, TypedDict, Unpack, cast

import numpy as np

from extractors import in_memory
from extractors.feature_cache import FeatureCache
from extractors.folders import Search, check_paths, find_photos
from extractors.photos import Photo
from extractors.pipeline import Batch, Extractor, Lookup
from extractors.registry import DEFAULT, SIGLIP, parse
from zsl_app import models
from zsl_app.models.kind import Kind, Options
from zsl_app.models.model import DEFAULT_FILE, FAST_FILE, Model
from zsl_common.errors import ZslError, quoted
from zsl_common.files import StrPath
from zsl_common.progress import progress_bar

log = logging.getLogger("zsl")

Photos = Any  # a file, folder, PIL image, array, tensor, bytes or open file, or any iterable of those
PAUSE = object()  # among photos: the next may be long in coming, so deliver all before it


class Runtime(TypedDict, total=False):
    """How features are computed. Every entry point takes these."""

    checkpoints: Mapping[str, StrPath] | None  # local weights, by part of the extractor
    device: str  # auto (the default), cpu, cuda or mps
    exact: bool  # float32 and full-size decoding
    cache: bool  # on by default
    progress: bool  # a bar, if stderr is a terminal


class Features:
    """An extractor with the feature cache. Only new or changed photos are computed.

    `fast` allows int8 or float16 where accuracy holds, as classifying does.
    """

    def __init__(self, extractor: str | None = None, *, fast: bool = False, **runtime: Unpack[Runtime]) -> None:
        self._use(options_for(runtime, fast=fast).open(extractor or DEFAULT, runtime.get("checkpoints") or {}), runtime)

    @classmethod
    def of(cls, extractor: Extractor, runtime: Runtime) -> "Features":
        """For an extractor that a model has opened."""
        features = cls.__new__(cls)
        features._use(extractor, runtime)
        return features

    def _use(self, extractor: Extractor, runtime: Runtime) -> None:
        self.extractor = extractor
        self.digests = [network.digest for network in extractor.networks]
        self.parts = [network.size for network in extractor.networks]
        self._cache, self._progress = runtime.get("cache", True), runtime.get("progress", False)

    @property
    def description(self) -> dict[str, Any]:
        """What a model or an export records of it."""
        return {
            "extractor": self.extractor.name,
            "digests": self.digests,
            "parts": self.parts,
            "checkpoints": self.extractor.checkpoints,
        }

    def stream(self, photos: Photos, *, must_store: bool = False) -> Iterator[Batch]:
        """Batches in the order given, with folders searched. An unreadable photo has an error and no features."""
        items, search = check(photos), Search()
        with (
            closing(FeatureCache(required=must_store)) if self._cache else nullcontext() as store,
            progress_bar(self._progress, lambda: count(items)) as advance,
        ):
            for batch in self.extractor.stream(_expand(items, search), store):
                advance(len(batch.photos))
                yield batch
        if passed := search.passed_over():
            log.info("%s", passed)

    def extract(self, photos: Photos) -> tuple[list[Photo], np.ndarray]:
        """Every photo, and their features (photos, size). A photo that cannot be read is an error."""
        found, features = [], [np.empty((0, self.extractor.size), np.float32)]
        for batch in self.stream(photos):
            for photo, error in zip(batch.photos, batch.errors, strict=True):
                if error:
                    raise ZslError(
                        f"Cannot use {photo if isinstance(photo, str) else 'an image'}: {error}. Remove or replace it."
                    )
            found += batch.photos
            features.append(batch.features)
        return found, np.concatenate(features)

    def stream_found(self, photos: Sequence[Photo]) -> Generator[Batch, None, None]:
        """Photos that have been found already, with no search and no progress bar."""
        with closing(FeatureCache()) if self._cache else nullcontext() as store:
            yield from self.extractor.stream(photos, store)

    def batch(self, photos: Sequence[Photo]) -> Batch:
        return Batch.joined(self.stream_found(photos), self.extractor.size)

    def recall(self, contents: Iterable[bytes]) -> dict[bytes, np.ndarray]:
        """What the cache has of photos that are known by their content, wherever they are now."""
        with closing(FeatureCache()) if self._cache else nullcontext() as store:
            lookup = Lookup(self.extractor, store)
            found = {content: list(lookup.stored(content).values()) for content in contents}
            if store:
                store.put([])  # dates the entries that were read
        return {content: np.concatenate(parts) for content, parts in found.items() if len(parts) == len(self.parts)}

    def compute_on_cluster(self, photos: Photos, address: str) -> int:
        """Fill the cache from a Ray cluster whose nodes see the same paths. Returns the number computed."""
        from extractors import cluster

        paths = [os.fspath(cast(StrPath, path)) for path in check(photos)]
        computed = 0
        with (
            cluster.joined(address, self.extractor.device) as device,
            closing(FeatureCache(required=True)) as store,
            progress_bar(self._progress, lambda: count(paths)) as advance,
        ):
            for done, new in cluster.compute(self.extractor, device, find_photos(paths), store):
                advance(done)
                computed += new
        return computed

    def close(self) -> None:
        self.extractor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_model(model: Model | StrPath | None, runtime: Runtime, *, fast: bool = False, **asked: Any) -> Kind:
    """A model, its file or else a built-in one, with its networks. `asked` are fields of `Options`.

    Other backbones and word vectors are for the `fast` model, which builds classes from any ImageNet classifier.
    """
    options = options_for(runtime, fast=True, **asked)
    if model and fast:
        raise ZslError("--fast is a model of its own. Give either that or --model.")
    other_backbone = options.extractor and list(parse(options.extractor)) != [SIGLIP]
    if not isinstance(model, Model):
        model = Model.load(model or (FAST_FILE if fast or other_backbone or options.vectors else DEFAULT_FILE))
    return models.find(model.kind)(model, options)


def options_for(runtime: Runtime, *, fast: bool, **asked: Any) -> Options:
    if unknown := runtime.keys() - Runtime.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {quoted(unknown)}")
    return Options(
        **asked,
        checkpoints=runtime.get("checkpoints") or {},
        device=runtime.get("device", "auto"),
        cache=runtime.get("cache", True),
        progress=runtime.get("progress", False),
        quality="exact" if runtime.get("exact") else "fast" if fast else "float32",
    )


def check(photos: Photos) -> Iterable[Any]:
    """`photos` as an iterable. A list of paths is checked at once; a stream can only be checked as it goes."""
    items: Any = [photos] if in_memory.is_one_photo(photos) or not isinstance(photos, Iterable) else photos
    if isinstance(items, Sequence) and all(isinstance(item, str | os.PathLike) for item in items):
        check_paths(items)
    return items


def count(items: Iterable[Any]) -> int | None:
    """The number of photos, unless `items` can be read only once."""
    if not isinstance(items, Sized):
        return None
    search = Search()
    return sum(sum(1 for _ in search(item)) if isinstance(item, str | os.PathLike) else 1 for item in items)


def _expand(items: Iterable[Any], search: Search) -> Iterator[Photo | None]:
    for item in items:
        if isinstance(item, str | os.PathLike):
            yield from search(item)
        else:
            yield None if item is PAUSE else in_memory.snapshot(item)
