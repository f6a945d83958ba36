"""The default kind of model: SigLIP 2's prototypes, with GLaP's transfer as a second view where it can be trusted."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from embeddings import wordings
from embeddings.names import phrase
from embeddings.senses import ClassSpec
from embeddings.siglip_text import SIZE, SiglipText
from embeddings.vocabulary import ANIMAL, BLANK, PERSON, load_vocabulary
from extractors import registry
from extractors.pipeline import Extractor
from zsl_app.glap.algebra import unit
from zsl_app.glap.hierarchy import Hierarchy
from zsl_app.glap.local_adaptation import Local, LocalAdaptation
from zsl_app.glap.rejection import BestRival
from zsl_app.glap.scoring import Mixture, Scorer
from zsl_app.glap.tags import Query, Tagger, TagWeights
from zsl_app.glap.transduction import Transduction
from zsl_app.glap.views import Background, Transfer, TwoViews
from zsl_app.models.cached_text import CachedText
from zsl_app.models.class_set import SOURCES_SHOWN, ClassSet, Shares, origin
from zsl_app.models.imagenet import ImageNet
from zsl_app.models.kind import Kind, Options
from zsl_app.models.language import Language, LanguageWeights, Reading
from zsl_app.models.model import FAST_FILE, Model
from zsl_app.models.remembered import OfFeatures
from zsl_common import hub
from zsl_common.errors import ZslError, quoted
from zsl_common.files import is_built

log = logging.getLogger("zsl")

_BLANK_SLACK = 0.8  # a word that leads "blank" by less is no better an answer
_LOGIT_SCALE = 112.67  # SigLIP 2's own


@dataclass(frozen=True)
class _Sources:
    meanings: list[Shares]
    kinds: list[list[str]]
    transfer: ClassSet | None = None
    columns: dict[int, int] | None = None  # of the trusted classes, in `transfer`

    def of(self, place: int) -> tuple[float, Shares, Shares]:
        if self.transfer and self.columns and place in self.columns:
            return self.transfer.sources.of(self.columns[place])
        kinds = Counter(self.kinds[place])
        return 0.0, [(name, n / kinds.total()) for name, n in kinds.most_common(SOURCES_SHOWN)], self.meanings[place]


class VisionLanguage(Kind):
    reads_text = True

    def __init__(self, model: Model, options: Options) -> None:
        super().__init__(model, options)
        self._refuse_trained_options()
        if options.vectors or (options.extractor and list(registry.parse(options.extractor)) != [registry.SIGLIP]):
            raise ZslError("This model has its own networks. Leave out --model, or --extractor and --vectors.")
        self._text = CachedText(options)
        if not is_built(SiglipText.name) and (size := hub.missing_megabytes(hub.SIGLIP, hub.CONVNEXT, hub.MINILM)):
            log.warning("The first run downloads %s MB of models. With --fast it needs only 270 MB.", f"{size:,}")
        self._both = options.open(f"{registry.SIGLIP}+{registry.DEFAULT}", options.checkpoints)
        if registry.SIGLIP in options.checkpoints:
            raise ZslError("The default model needs the published SigLIP 2. Use other weights through `zsl train`.")
        self.extractor = options.open(registry.SIGLIP, {})
        self.second = options.open(registry.DEFAULT, options.checkpoints)

    @property
    def all_views(self) -> Extractor:
        return self._both

    @cached_property
    def _imagenet(self) -> ImageNet:
        return ImageNet(Model.load(FAST_FILE), replace(self.options, extractor=None))

    def classes(self, specs: Sequence[ClassSpec] | None) -> ClassSet:
        if not specs:
            return self.own_classes_and([])
        self.check(specs)
        with ThreadPoolExecutor(1) as pool:  # the second view is mostly Python, which alone would leave cores idle
            second, language = pool.submit(self._transfer, specs), self._read(specs)
        (transfer, seen, columns), readings = second.result(), language.readings
        vocabulary, constants = load_vocabulary(), self.model.constants
        kinds = [[vocabulary.names[word] for word in vocabulary.owners[it.kinds] if it.names] for it in readings]
        background = self._mixture([Reading(kinds=language.unlisted)])
        rejection = Background(background, self._blank(), transfer, **constants["rejection"])
        if not all(reading.names for reading in readings):  # a class for the rest leaves nothing to reject
            rejection = replace(rejection, threshold=-np.inf, blank_lead=np.inf)
        return ClassSet(
            [spec.name for spec in specs],
            [
                seen.origins[columns[place]] if seen and place in columns else origin(False)
                for place in range(len(specs))
            ],
            self._views(readings, transfer),
            rejection,
            self._adaptation(),
            _Sources(list(map(_meaning, readings)), kinds, seen, columns),
        )

    def own_classes_and(self, more: Sequence[ClassSpec]) -> ClassSet:
        labels, readings, hierarchy = self._vocabulary(more)
        # Every word is listed, so only a picture of nothing fits none. Its own label must not save it.
        blank = self._blank()
        rejection = Background(blank, blank, None, weight=0, threshold=-np.inf, blank_lead=-_BLANK_SLACK)
        return ClassSet(
            labels,
            [origin(False)] * len(labels),
            self._views(readings, None),
            rejection,
            self._adaptation(),
            _Sources([[("a word of the built-in vocabulary", 1.0)]] * len(labels), [[]] * len(labels)),
            hierarchy=hierarchy,
        )

    @cached_property
    def regions(self) -> Extractor:
        return self.options.open(registry.SIGLIP_REGIONS, {})

    def tagger(self, specs: Sequence[ClassSpec] | None, more: Sequence[ClassSpec]) -> Tagger:
        _, readings, hierarchy = (
            ([], self._read(specs, competing=False).readings, None) if specs else self._vocabulary(more)
        )
        rest = np.flatnonzero([bool(specs) and not reading.names for reading in readings])
        weights = TagWeights(**self.model.constants["tags"])
        return Tagger(self._mixture(readings), self._everyday_words(), weights, rest, hierarchy)

    def query(self, spec: ClassSpec) -> Query:
        (reading,) = self._read([spec], competing=False).readings
        if not reading.names:
            raise ZslError(f"A search cannot find {spec.name!r}. Say what the photos do show.")
        return Query(self._mixture([reading]), self._everyday_words(), **self.model.constants["search"])

    def check(self, specs: Sequence[ClassSpec], *, tags: bool = False) -> None:
        if blank := [spec.name for spec in specs if not _says_something(spec)]:
            raise ZslError(f"There is no word in the class {quoted(blank)}. Name it, or add a description in brackets.")

    def text_vectors(self, specs: Sequence[ClassSpec]) -> np.ndarray:
        """One for each class, whatever else is listed."""
        self.check(specs)
        texts = [wordings.in_templates(spec.texts()[0][0]) for spec in specs]
        return unit(
            self._text.encode([text for group in texts for text in group]).reshape(len(specs), -1, SIZE).sum(axis=1)
        )

    def close(self) -> None:
        super().close()
        self._both.close()
        self._text.close()
        for name in {"_imagenet", "regions"} & vars(self).keys():
            getattr(self, name).close()

    def _read(self, specs: Sequence[ClassSpec], *, competing: bool = True) -> Language:
        self.check(specs)
        weights = LanguageWeights(**self.model.constants["language"])
        return Language(specs, self._text.encode, load_vocabulary(), weights, competing=competing)

    def _vocabulary(self, more: Sequence[ClassSpec]) -> tuple[list[str], list[Reading], Hierarchy]:
        """The built-in words, and then `more` at the top of the hierarchy."""
        vocabulary = load_vocabulary()
        labels = vocabulary.words.labels
        rows = np.split(np.arange(len(vocabulary.owners)), np.flatnonzero(np.diff(vocabulary.owners)) + 1)
        readings = [Reading(kinds=rows[word]) for word in range(len(labels))]
        readings += self._read(more).readings if more else []
        parents = np.append(vocabulary.parents, np.full(len(more), -1))
        hierarchy = Hierarchy(parents, {labels.index(PERSON): labels.index(ANIMAL)})
        return [*labels, *(spec.name for spec in more)], readings, hierarchy

    def _blank(self) -> Mixture:
        vocabulary = load_vocabulary()
        return self._mixture([Reading(kinds=np.flatnonzero(vocabulary.owners == vocabulary.names.index(BLANK)))])

    def _everyday_words(self) -> Mixture:
        vocabulary = load_vocabulary()
        words = self._mixture([Reading(kinds=np.flatnonzero(vocabulary.owners < len(vocabulary.parents)))])
        return replace(words, power=self.model.constants["background"]["power"])

    def _views(self, readings: Sequence[Reading], transfer: Transfer | None) -> TwoViews:
        return TwoViews(self._mixture(readings), transfer, self.model.constants["points"]["second_share"])

    def _mixture(self, readings: Sequence[Reading]) -> Mixture:
        shared = load_vocabulary().vectors
        starts = len(shared) + np.cumsum([0, *(len(it.vectors) for it in readings)])
        columns = [np.r_[it.kinds, start:stop] for it, start, stop in zip(readings, starts, starts[1:], strict=False)]
        weights = [np.r_[np.full(len(it.kinds), it.kind_weight), it.weights] for it in readings]
        rows = _LOGIT_SCALE * np.vstack([shared, *(it.vectors for it in readings)], dtype=np.float32)
        sparse = np.concatenate(weights, dtype=np.float32), np.concatenate(columns), np.cumsum([0, *map(len, columns)])
        return Mixture.of(rows, np.zeros(len(rows), np.float32), sparse, 1, self.model.constants["scores"]["precision"])

    def _transfer(self, specs: Sequence[ClassSpec]) -> tuple[Transfer | None, ClassSet | None, dict[int, int]]:
        """The second view, its own classes, and the place among those of each class that it is trusted on."""
        names = [spec.texts()[0][0] for spec in specs]
        places = [place for place, spec in enumerate(specs) if _is_a_thing(names[place]) and self._imagenet.knows(spec)]
        if not places:
            return None, None, {}
        seen = self._imagenet.classes([specs[place] for place in places])
        # ImageNet lacks most species, yet builds them well from their kin. A head noun that the list repeats, as in
        # "pine warbler" and "palm warbler", is surely meant as that creature, which "Maine coon" alone is not.
        heads = [names[place].rpartition(" ")[2] for place in places]
        kin = {head for head, uses in Counter(heads).items() if uses > 1 and self._imagenet.has_creature(head)}
        columns = {
            place: column
            for column, place in enumerate(places)
            if seen.origins[column] == origin(True) or heads[column] in kin
        }
        if len(columns) < 2:
            return None, seen, columns
        trusted = np.array(list(columns)), np.array(list(columns.values()))
        return Transfer(*self._second_view(seen), *trusted, **self.model.constants["transfer"]), seen, columns

    def _second_view(self, seen: ClassSet) -> tuple[OfFeatures, OfFeatures]:
        scorer, rejection = seen.scorer, seen.rejection
        assert isinstance(scorer, Scorer) and isinstance(rejection, BestRival)
        return self._imagenet.remembered(scorer.scores, scorer.fingerprint(), (len(seen.labels),)), rejection.rival

    def _adaptation(self) -> LocalAdaptation:
        constants = self.model.constants
        return LocalAdaptation(
            Local(**constants["examples"]), Transduction(**constants["folder"]), SIZE, self._everyday_words()
        )


def _meaning(reading: Reading) -> Shares:
    if not reading.names:
        return [("whatever the other classes do not cover", 1.0)]
    shares = reading.weights.reshape(len(reading.names), -1).sum(axis=1) / reading.weights.sum()
    return [(f'"{name}"', share) for name, share in zip(reading.names, shares.tolist(), strict=True)]


def _is_a_thing(name: str) -> bool:
    """The second view understands neither "other" nor "no"."""
    return not (wordings.means_the_rest(name) or wordings.negated(wordings.without_other(name)))


def _says_something(spec: ClassSpec) -> bool:
    """It has a letter, a digit or a symbol such as an emoji."""
    return any(
        unicodedata.category(c)[0] in "LNS" for c in phrase(" ".join([spec.name, *spec.synonyms, spec.description]))
    )
