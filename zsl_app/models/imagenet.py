"""The kind of model whose seen classes are a backbone's own ImageNet classifier, reached through WordNet."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import xxhash

from embeddings.encoders import DEFAULT, Encoder, open_encoder
from embeddings.names import identity
from embeddings.senses import ClassSpec, Meaning, SenseWeights, meanings, sense_vectors
from embeddings.wordnet import ORGANISM, Flag, WordNet, load_wordnet
from extractors import registry
from extractors.network import Network
from zsl_app.glap import neighbours
from zsl_app.glap.adaptation import Adaptation, Pull, Schedule
from zsl_app.glap.rejection import BestRival, Rivalry, best_cosine
from zsl_app.models.class_set import SOURCES_SHOWN, ClassSet, Shares, origin
from zsl_app.models.kind import Kind, Options
from zsl_app.models.kinship import Hierarchy, KinshipWeights
from zsl_app.models.model import Model
from zsl_app.models.remembered import OfFeatures, Remembered
from zsl_common.errors import ZslError
from zsl_common.files import built, reading_built
from zsl_common.tensors import map_array, save_arrays

BUILD_VERSION = 3  # raise it when the same constants give other classes
_SENSES_SHOWN = 3
_REMEMBERED = 256  # numbers for each photo and list, at most
_PART = 4  # letters in each half of a compound such as "clownfish", at least


@dataclass(frozen=True)
class _Sources:
    wordnet: WordNet
    seen: np.ndarray  # each seen class's sense
    classes: neighbours.Built
    senses: list[dict[int, float]]

    def of(self, place: int) -> tuple[float, Shares, Shares]:
        span, senses = slice(*self.classes.starts[place : place + 2]), self.senses[place]
        names, weights = map(self.wordnet.label, self.seen[self.classes.columns[span]]), self.classes.weights[span]
        return (
            float(self.classes.transferability[place]),
            _largest(names, (weights / weights.sum()).tolist(), SOURCES_SHOWN),
            _largest(map(self.wordnet.gloss, senses), senses.values(), _SENSES_SHOWN),
        )


class ImageNet(Kind):
    """It needs no training photos. The model's `targets` are the WordNet ids of its built-in vocabulary."""

    def __init__(self, model: Model, options: Options) -> None:
        super().__init__(model, options)
        self._refuse_trained_options()
        self.extractor = options.open(options.extractor or model.extractor or registry.DEFAULT, options.checkpoints)
        self.wordnet = load_wordnet()
        ids, self.classifier = _joint_classifier(self.extractor.networks)
        self.senses = self.wordnet.from_ids(ids)
        self.row_of = np.full(len(self.wordnet.parents), -1)  # each sense's seen class; -1 also hides a class
        self.row_of[self.senses[self.senses >= 0]] = np.flatnonzero(self.senses >= 0)

    @cached_property
    def encoder(self) -> Encoder:
        return open_encoder(self.options.vectors or self.model.vectors or DEFAULT)

    def classes(self, specs: Sequence[ClassSpec] | None) -> ClassSet:
        if not specs:
            return self._vocabulary()
        weights = SenseWeights(**self.model.constants["senses"])
        understood = meanings(self.encoder, self.wordnet, specs, self.row_of >= 0, weights)
        senses = [meaning.senses if meaning.whole else {} for meaning in understood]
        classes = self._class_set([spec.name for spec in specs], senses, self._build(understood, listed=True))
        return replace(classes, unknown=tuple(place for place, spec in enumerate(specs) if not self.knows(spec)))

    def knows(self, spec: ClassSpec) -> bool:
        """Whether any word of it is English. The sentence encoder would build a vector from any pieces of spelling."""
        spellings, description = spec.texts()
        words = [word for text in (*spellings, description) for word in re.findall(r"\w+", text.lower())]
        compounds = ((word[:cut], word[cut:]) for word in words for cut in range(_PART, len(word) - _PART + 1))
        return (
            any(map(self.wordnet.senses, [*spellings, *words, *(f"{word}s" for word in words)]))
            or any(map(self.encoder.knows, words))
            or any(all(map(self.wordnet.senses, parts)) for parts in compounds)
        )

    def has_creature(self, word: str) -> bool:
        """Whether the word can mean an animal or a plant that has seen classes."""
        living = self.wordnet.kinds(int(self.wordnet.from_ids([ORGANISM])[0]))
        return any(
            sense in living
            and not self.wordnet.flags[sense] & Flag.PERSON
            and (self.row_of[self.wordnet.kinds(sense)] >= 0).any()
            for sense in self.wordnet.senses(word)
        )

    def remembered(self, function: OfFeatures, key: str, shape: tuple[int, ...]) -> OfFeatures:
        """`function` through the cache, unless its answers would take much room there."""
        if not self.options.cache or np.prod(shape) > _REMEMBERED:
            return function
        return Remembered(function, f"{[network.digest for network in self.extractor.networks]} {key}", shape)

    def close(self) -> None:
        super().close()
        self.encoder.close()

    def _vocabulary(self) -> ClassSet:
        """The built-in classes. They take seconds to build, so they are kept."""

        def build(folder: Path) -> None:
            senses = self.wordnet.from_ids(self.model.targets)
            vectors = sense_vectors(self.encoder, self.wordnet, senses)
            known = ~np.isnan(vectors[:, 0])
            pairs = zip(vectors[known], senses[known].tolist(), strict=True)
            classes = self._build([Meaning(vector, {sense: 1.0}, whole=True) for vector, sense in pairs], listed=False)
            save_arrays(folder, vars(classes) | {"senses": senses[known]})
            (folder / "labels.txt").write_text("\n".join(self._distinct_labels(senses[known].tolist())), "utf-8")

        folder = self._kept("vocabulary", f"{self.model.settings} {self.model.constants} {self.model.targets}", build)
        classes = neighbours.Built(*(map_array(folder, item.name) for item in fields(neighbours.Built)))
        with reading_built(folder):
            labels = (folder / "labels.txt").read_text("utf-8").split("\n")
        return self._class_set(labels, [{sense: 1.0} for sense in map_array(folder, "senses").tolist()], classes)

    def _kept(self, name: str, content: str, build: Callable[[Path], None]) -> Path:
        networks = [(network.digest, network.size) for network in self.extractor.networks]
        key = f"{networks} {self.encoder.fingerprint} {BUILD_VERSION} {content}"
        return built(f"{name}-{xxhash.xxh3_64_hexdigest(key.encode())}", build)

    def _seen_vectors(self) -> np.ndarray:
        def build(folder: Path) -> None:
            save_arrays(folder, {"seen": np.nan_to_num(sense_vectors(self.encoder, self.wordnet, self.senses))})

        vectors = map_array(self._kept("seen-vectors", "", build), "seen", "c")
        vectors[self.row_of[self.senses] != np.arange(len(vectors))] = 0
        if not vectors.any():
            raise ZslError(f"The {self.encoder.source} vectors know none of the backbone's classes. Choose others.")
        return vectors

    def _blanks(self) -> np.ndarray:
        """Plain frames, and the same with a sensor's noise."""

        def build(folder: Path) -> None:
            noise = np.random.default_rng(0).normal(size=(320, 320, 3))
            colours = [*((grey,) * 3 for grey in (0, 4, 10, 64, 128, 192)), *itertools.product((20, 255), repeat=3)]
            frames = [
                (spread * noise + colour).clip(0, 255).astype(np.uint8) for colour in colours for spread in (0, 2, 5)
            ]
            save_arrays(folder, {"blanks": np.concatenate([it.features for it in self.extractor.stream(frames)])})

        return map_array(self._kept("blanks", "", build), "blanks")

    def _build(self, understood: Sequence[Meaning], *, listed: bool) -> neighbours.Built:
        constants = self.model.constants
        hierarchy = Hierarchy(
            self.wordnet, self.row_of, understood, KinshipWeights(**constants["kinship"]), listed=listed
        )
        vectors = np.array([meaning.vector for meaning in understood], np.float32)
        inputs = self.classifier, self._seen_vectors(), vectors, hierarchy.kinships, self.model.settings
        weights = neighbours.Weights(**constants["transfer"])
        return neighbours.build(*inputs, weights, kinds=hierarchy.kinds(), certain=not listed)

    def _class_set(self, labels: list[str], senses: list[dict[int, float]], classes: neighbours.Built) -> ClassSet:
        settings, constants = self.model.settings, self.model.constants
        weights, rivalry = neighbours.Weights(**constants["transfer"]), Rivalry(**constants["rejection"])
        return ClassSet(
            labels,
            [origin(share > 0.5) for share in classes.seen_shares.tolist()],
            neighbours.scorer(self.classifier, classes, settings, weights),
            BestRival(
                self.classifier,
                classes.kinds,
                weights,
                rivalry,
                self.remembered(partial(best_cosine, self.classifier), "best cosine", ()),
                settings.precision,
                settings.fit_threshold,
                self._blanks(),
            ),
            self._adaptation(classes),
            _Sources(self.wordnet, self.senses, classes, senses),
        )

    def _adaptation(self, classes: neighbours.Built) -> Adaptation:
        """A zero-shot class is less sure of itself, so photos move it further."""
        constants, zero_shot = self.model.constants, 1 - classes.seen_shares
        doubt = constants["doubt"]
        examples, folder = (
            replace(pull, precision=pull.precision * doubt["zero_shot_pull"] ** zero_shot)
            for pull in (Pull(**constants["examples"]), Pull(**constants["folder"]))
        )
        slack = doubt["slack"] + doubt["zero_shot_slack"] * zero_shot
        return Adaptation(classes.means, examples, folder, slack, Schedule(**constants["schedule"]))

    def _distinct_labels(self, senses: list[int]) -> list[str]:
        """Where two classes share a name, each gets its parent's name too: `crane (wading bird)`."""
        labels = [self.wordnet.label(sense) for sense in senses]
        uses = Counter(map(identity, labels))
        return [
            f"{label} ({self.wordnet.label(self.wordnet.parents[sense])})" if uses[identity(label)] > 1 else label
            for label, sense in zip(labels, senses, strict=True)
        ]


def _largest(names: Iterable[str], weights: Iterable[float], count: int) -> Shares:
    totals: dict[str, float] = {}
    for name, weight in zip(names, weights, strict=True):
        totals[name] = totals.get(name, 0) + weight
    return [item for item in sorted(totals.items(), key=lambda item: -item[1])[:count] if round(item[1], 2)]


def _joint_classifier(networks: Sequence[Network]) -> tuple[list[str], neighbours.Classifier]:
    """The classes that all parts know, scored by the mean of the parts' logits."""
    if bare := [network.backbone.model for network in networks if not network.wordnet_ids]:
        raise ZslError(f"{bare[0]} has no ImageNet classifier to build classes from. Use it through `zsl train`.")
    sizes = [network.size for network in networks]
    if len(networks) == 1:
        rows, bias, lengths = networks[0].classifier()
        return networks[0].wordnet_ids, neighbours.Classifier(rows, bias, lengths, sizes)
    ids = sorted(set.intersection(*(set(network.wordnet_ids) for network in networks)))
    weights, biases = [], []
    for network in networks:
        weight, bias, _ = network.classifier()
        chosen = np.intersect1d(network.wordnet_ids, ids, return_indices=True)[1]
        weights.append(weight[chosen] - weight[chosen].mean(axis=0))
        biases.append(bias[chosen])
    rows = np.hstack(weights) / len(networks)
    return ids, neighbours.Classifier(rows, np.mean(biases, axis=0), np.linalg.norm(rows, axis=1), sizes)
