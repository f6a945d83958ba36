"""Photos to features, through the cache."""

import itertools
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from typing import Any, Self, TypedDict, Unpack, cast

import numpy as np

from extractors.feature_cache import FeatureCache
from extractors.folders import check_paths, find_photos, no_photos
from extractors.photos import InMemory, Photo
from extractors.pipeline import Batch, Extractor
from extractors.registry import DEFAULT, SIGLIP, parse
from zsl_app import models
from zsl_app.models.kind import Kind, Options
from zsl_app.models.model import DEFAULT_FILE, FAST_FILE, Model
from zsl_common.errors import ZslError, quoted
from zsl_common.files import StrPath
from zsl_common.progress import progress_bar

Photos = Photo | Iterable[Photo]  # files, folders, PIL images or arrays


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
        self._use(_options(runtime, fast=fast).open(extractor or DEFAULT, runtime.get("checkpoints") or {}), runtime)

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

    def stream(self, photos: Photos, *, exclude: Collection[StrPath] = (), must_store: bool = False) -> Iterator[Batch]:
        """Batches in the order given, with folders searched. An unreadable photo has an error and no features."""
        items = check(photos, exclude)
        empty = True
        with (
            closing(FeatureCache(required=must_store)) if self._cache else nullcontext() as store,
            progress_bar(self._progress, lambda: count(items, exclude)) as advance,
        ):
            for batch in self.extractor.stream(_expand(items, exclude), store):
                empty = False
                advance(len(batch.photos))
                yield batch
        if empty:
            raise no_photos([])

    def extract(self, photos: Photos) -> tuple[list[Photo], np.ndarray]:
        """Every photo, and their features (photos, size). A photo that cannot be read is an error."""
        found, features = [], []
        for batch in self.stream(photos):
            for photo, error in zip(batch.photos, batch.errors, strict=True):
                if error:
                    raise ZslError(
                        f"Cannot use {photo if isinstance(photo, str) else 'an image'}: {error}. Remove or replace it."
                    )
            found += batch.photos
            features.append(batch.features)
        return found, np.concatenate(features)

    def batch(self, photos: Sequence[Photo]) -> Batch:
        """Photos that have been found already, with no search and no progress bar."""
        with closing(FeatureCache()) if self._cache else nullcontext() as store:
            return Batch.joined(list(self.extractor.stream(photos, store)))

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
    options = _options(runtime, fast=True, **asked)
    if model and fast:
        raise ZslError("--fast is a model of its own. Give either that or --model.")
    other_backbone = options.extractor and list(parse(options.extractor)) != [SIGLIP]
    if not isinstance(model, Model):
        model = Model.load(model or (FAST_FILE if fast or other_backbone or options.vectors else DEFAULT_FILE))
    return models.find(model.kind)(model, options)


def _options(runtime: Runtime, *, fast: bool, **asked: Any) -> Options:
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


def check(photos: Photos, exclude: Collection[StrPath] = ()) -> Iterable[Photo]:
    """`photos` as an iterable. A list of paths is checked at once; a stream can only be checked as it goes."""
    stacked = isinstance(photos, np.ndarray) and photos.ndim == 4
    items: Any = [photos] if isinstance(photos, str | os.PathLike | InMemory) and not stacked else photos
    if isinstance(items, Sequence) and all(isinstance(item, str | os.PathLike) for item in items):
        check_paths(items, exclude)
    return items


def count(items: Iterable[Photo], exclude: Collection[StrPath] = ()) -> int | None:
    """The number of photos, unless `items` can be read only once."""
    return sum(1 for _ in _expand(items, exclude)) if isinstance(items, Collection) else None


def _expand(items: Iterable[Photo], exclude: Collection[StrPath]) -> Iterator[Photo]:
    for in_memory, group in itertools.groupby(items, lambda item: isinstance(item, InMemory)):
        photos: Iterable[Any] = group
        yield from photos if in_memory else find_photos(photos, exclude)
