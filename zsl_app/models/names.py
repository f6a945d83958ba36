"""What class names give a trained model with SigLIP 2's features: text vectors, and the default model's scores."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from embeddings.senses import ClassSpec
from extractors.registry import DEFAULT, SIGLIP
from zsl_app.glap.views import TwoViews
from zsl_app.models.kind import Options
from zsl_app.models.model import Model
from zsl_app.models.vision_language import VisionLanguage


@dataclass(frozen=True)
class NameScores:
    views: TwoViews
    columns: np.ndarray  # of the features, in the order that the views take them

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.views.scores(features[:, self.columns])


class Names:
    def __init__(self, columns: np.ndarray, options: Options) -> None:
        plain = replace(options, extractor=None, vectors=None, attributes=None, generalized=False, checkpoints={})
        self._columns, self._kind = columns, VisionLanguage(Model.load(), plain)

    @classmethod
    def open(
        cls, extractor: str | None, parts: Sequence[int], altered: Collection[str], options: Options
    ) -> "Names | None":
        """None unless the published SigLIP 2 is a part. `altered` are the parts with other weights."""
        spans = itertools.starmap(np.arange, itertools.pairwise([0, *itertools.accumulate(parts)]))
        columns = {
            name: it for name, it in zip((extractor or "").split("+"), spans, strict=False) if name not in altered
        }
        wanted = [columns[name] for name in (SIGLIP, DEFAULT) if name in columns]
        return cls(np.concatenate(wanted), options) if SIGLIP in columns else None

    def vectors(self, specs: Sequence[ClassSpec]) -> np.ndarray:
        return self._kind.text_vectors(specs)

    def scores(self, specs: Sequence[ClassSpec]) -> NameScores:
        views = self._kind.classes(specs).scorer
        assert isinstance(views, TwoViews)
        return NameScores(views, self._columns)

    def close(self) -> None:
        self._kind.close()
