"""The language view: each class as a weighted set of SigLIP 2's text vectors."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from embeddings import wordings
from embeddings.senses import ClassSpec
from embeddings.siglip_text import SIZE
from embeddings.vocabulary import Vocabulary
from zsl_app.glap.algebra import unit


@dataclass(frozen=True)
class LanguageWeights:
    """A name's templates weigh 1 on average, and the rest is relative to that."""

    everyday: float  # names' mean cosine with the vocabulary's centre, below which a list is one of specialist names
    bare: float  # the log-weight of the bare name against the other templates, for each unit below that
    synonym: float  # each of a synonym's templates
    description: float  # its share in each vector of the name
    match: float  # the cosine from which a name is taken for a word of the vocabulary
    kinds: float  # a broad name's kinds, of which each of n weighs this times n to the minus `breadth`
    breadth: float
    rest: float  # each unlisted word of the vocabulary, in a class such as "other"


@dataclass
class Reading:
    """What one name was taken to mean: vectors of its own, and some of the vocabulary's."""

    names: list[str] = field(default_factory=list)  # none for the rest
    vectors: np.ndarray = field(default_factory=lambda: np.empty((0, SIZE), np.float32))  # each name in each template
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))
    words: list[int] = field(default_factory=list)  # its wordings in the vocabulary; for a negation, those denied
    kinds: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # the vocabulary's wordings that it covers
    kind_weight: float = 1.0


class Language:
    """A list's `readings`, and the vocabulary's wordings that are `unlisted`."""

    def __init__(
        self,
        specs: Sequence[ClassSpec],
        encode: Callable[[Sequence[str]], np.ndarray],
        vocabulary: Vocabulary,
        weights: LanguageWeights,
        *,
        competing: bool = True,
    ) -> None:
        """Unless they are `competing`, each name is read as if it were alone in the list."""
        self._vocabulary, self._weights, self._competing = vocabulary, weights, competing
        plans = [self._plan(spec) for spec in specs]
        texts = list(dict.fromkeys(text for plan in plans for text in plan.texts()))
        self._vectors = dict(zip(texts, encode(texts), strict=True)) if texts else {}
        self._listed = {plan.names[0] for plan in plans if plan.names}
        self._templates = self._template_weights()
        self.readings = [self._read(plan) for plan in plans]
        self.unlisted = self._share_vocabulary()

    def _plan(self, spec: ClassSpec) -> "_Plan":
        (name, *synonyms), description = spec.texts()
        if wordings.means_the_rest(name):
            return _Plan([], "", None)
        name = wordings.without_other(name)
        english = [common for text in (name, *synonyms) for common in self._vocabulary.common_names(text)]
        return _Plan(list(dict.fromkeys([name, *synonyms, *english])), description.lower(), wordings.negated(name))

    def _template_weights(self) -> np.ndarray:
        """A specialist's name, such as a species', stands alone in captions. An everyday word needs a sentence."""
        centre = unit(self._vocabulary.vectors.mean(axis=0))
        likeness = np.mean([self._vectors[name] @ centre for name in sorted(self._listed)] or [1])
        weights = np.ones(len(wordings.TEMPLATES))
        weights[0] = np.exp(self._competing * self._weights.bare * max(0, self._weights.everyday - likeness))
        return weights / weights.mean()

    def _read(self, plan: "_Plan") -> Reading:
        denied = self._words([plan.negated] if plan.negated else [])
        if not plan.names or denied or plan.negated in self._listed:
            return Reading(words=denied)
        vectors = np.array([self._vectors[text] for name in plan.names for text in wordings.in_templates(name)])
        if plan.description:
            share = self._weights.description
            vectors = unit((1 - share) * vectors + share * self._vectors[plan.described()])
        weights = np.outer([1, *[self._weights.synonym] * (len(plan.names) - 1)], self._templates).ravel()
        return Reading(plan.names, vectors, weights, self._words(plan.names))

    def _words(self, names: Sequence[str]) -> list[int]:
        vectors = (
            unit(np.sum([self._vectors[text] for text in wordings.in_templates(name)], axis=0)) for name in names
        )
        found = map(self._vocabulary.find, names, vectors, repeat(self._weights.match))
        return [word for word in found if word is not None]

    def _share_vocabulary(self) -> np.ndarray:
        """Give each wording to the narrowest listed word that covers it, and what is left to the rest."""
        vocabulary, weights = self._vocabulary, self._weights
        covers = {word: vocabulary.kinds(word) for reading in self.readings for word in reading.words}
        narrowest = np.full(len(vocabulary.owners), np.inf)
        named = Counter(word for reading in self.readings if reading.names for word in set(reading.words))
        for word in named:
            narrowest[covers[word]] = narrowest[covers[word]].clip(max=covers[word].sum())
        # A word without kinds adds nothing to the name, and may be another sense of it. The kinds of one that two names
        # stand for, such as "old car" and "new car", would only blur the difference.
        own = {
            word: (narrowest >= cover.sum()) & cover & (cover.sum() > 1 == named[word])
            for word, cover in covers.items()
        }
        own = own if self._competing else {word: cover & (cover.sum() > 1) for word, cover in covers.items()}
        for reading in self.readings:
            if reading.names and reading.words:
                reading.kinds = np.flatnonzero(np.any([own[word] for word in reading.words], axis=0))
                reading.kind_weight = weights.kinds * max(1, len(reading.kinds)) ** -weights.breadth

        broader = [above for word in named for above in vocabulary.broader(word)]
        is_label = vocabulary.owners < len(vocabulary.parents)
        unlisted = np.isinf(narrowest) & is_label & ~np.isin(np.arange(len(narrowest)), broader)
        rest = [reading for reading in self.readings if not reading.names]
        denied = unlisted & np.any([covers[word] for reading in rest for word in reading.words], axis=0)
        is_divided = denied.any() and not all(reading.words for reading in rest)
        for reading in rest:  # beside "no animal", "other" is for the animals that are not listed
            mine = unlisted if not is_divided else unlisted & ~denied if reading.words else denied
            reading.kinds, reading.kind_weight = np.flatnonzero(mine), weights.rest
        return np.flatnonzero(unlisted)


@dataclass(frozen=True)
class _Plan:
    """The texts that a class needs, so that all classes' can be encoded together."""

    names: list[str]  # none for the rest
    description: str
    negated: str | None

    def described(self) -> str:
        return f"{self.names[0]}, {self.description}"

    def texts(self) -> list[str]:
        names = [*self.names, *filter(None, [self.negated])]
        texts = [text for name in names for text in wordings.in_templates(name)]
        return [*texts, self.described()] if self.description else texts
