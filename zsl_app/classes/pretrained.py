"""Classes built from a backbone's own classifier, through WordNet."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
import xxhash

from embeddings.encoders import DEFAULT, open_encoder
from embeddings.names import identity
from embeddings.senses import ClassSpec, Meaning, meanings, sense_vectors
from embeddings.wordnet import load_wordnet
from extractors.network import Network
from zsl_app import __version__
from zsl_app.classes.class_set import SOURCES_SHOWN, ClassSet, Explanation, origin
from zsl_app.classes.kinship import Hierarchy
from zsl_app.glap import neighbours
from zsl_app.model import Model
from zsl_common.errors import ZslError
from zsl_common.files import built, reading_built
from zsl_common.tensors import map_array, save_arrays


class Pretrained:
    """The seen classes of a model that had no training photos."""

    def __init__(self, model: Model, networks: Sequence[Network]) -> None:
        self.model, self.wordnet = model, load_wordnet()
        self.encoder = open_encoder(model.vectors or DEFAULT)
        ids, self.classifier = _joint_classifier(networks)
        self.senses = self.wordnet.from_ids(ids)
        self.row_of = np.full(len(self.wordnet.parents), -1)  # each sense's seen class; -1 also hides a class
        self.row_of[self.senses[self.senses >= 0]] = np.flatnonzero(self.senses >= 0)
        self._identity = (
            f"{[(network.digest, network.size) for network in networks]} {self.encoder.fingerprint} {__version__}"
        )

    def named(self, classes: Sequence[ClassSpec]) -> ClassSet:
        understood = meanings(self.encoder, self.wordnet, classes, self.row_of >= 0)
        senses = [meaning.senses if meaning.whole else {} for meaning in understood]
        return self._class_set([spec.name for spec in classes], senses, self._build(understood, listed=True))

    def vocabulary(self) -> ClassSet:
        """The built-in classes. They take seconds to build, so they are kept."""

        def build(folder: Path) -> None:
            senses = self.wordnet.from_ids(self.model.targets)
            vectors = sense_vectors(self.encoder, self.wordnet, senses)
            known = ~np.isnan(vectors[:, 0])
            pairs = zip(vectors[known], senses[known].tolist(), strict=True)
            classes = self._build([Meaning(vector, {sense: 1.0}, whole=True) for vector, sense in pairs], listed=False)
            save_arrays(folder, vars(classes) | {"senses": senses[known]})
            (folder / "labels.txt").write_text("\n".join(self._distinct_labels(senses[known].tolist())), "utf-8")

        folder = self._kept("vocabulary", f"{self.model.settings} {self.model.targets}", build)
        classes = neighbours.Built(*(map_array(folder, item.name) for item in fields(neighbours.Built)))
        with reading_built(folder):
            labels = (folder / "labels.txt").read_text("utf-8").split("\n")
        return self._class_set(labels, [{sense: 1.0} for sense in map_array(folder, "senses").tolist()], classes)

    def _kept(self, name: str, content: str, build: Callable[[Path], None]) -> Path:
        return built(f"{name}-{xxhash.xxh3_64_hexdigest(f'{self._identity} {content}'.encode())}", build)

    def _seen_vectors(self) -> np.ndarray:
        def build(folder: Path) -> None:
            save_arrays(folder, {"seen": np.nan_to_num(sense_vectors(self.encoder, self.wordnet, self.senses))})

        vectors = map_array(self._kept("seen-vectors", "", build), "seen", "c")
        vectors[self.row_of[self.senses] != np.arange(len(vectors))] = 0
        if not vectors.any():
            raise ZslError(f"The {self.encoder.source} vectors know none of the backbone's classes. Choose others.")
        return vectors

    def _build(self, understood: Sequence[Meaning], *, listed: bool) -> neighbours.Built:
        hierarchy = Hierarchy(self.wordnet, self.row_of, understood, listed=listed)
        vectors = np.array([meaning.vector for meaning in understood], np.float32)
        inputs = self.classifier, self._seen_vectors(), vectors, hierarchy.kinships, self.model.settings
        return neighbours.build(*inputs, kinds=hierarchy.kinds(), certain=not listed)

    def _class_set(self, labels: list[str], senses: list[dict[int, float]], classes: neighbours.Built) -> ClassSet:
        origins = [origin(share > 0.5) for share in classes.seen_shares.tolist()]
        wordnet, seen = self.wordnet, self.senses  # not `self`, which would keep the text network in memory

        def explain(place: int) -> Explanation:
            span = slice(*classes.starts[place : place + 2])
            names = [wordnet.label(sense) for sense in seen[classes.columns[span]]]
            sources = _largest(names, (classes.weights[span] / classes.weights[span].sum()).tolist(), SOURCES_SHOWN)
            glosses = _largest(map(wordnet.gloss, senses[place]), senses[place].values(), 3)
            return Explanation(labels[place], origins[place], float(classes.transferability[place]), sources, glosses)

        return ClassSet(labels, origins, neighbours.scorer(self.classifier, classes, self.model.settings), explain)

    def _distinct_labels(self, senses: list[int]) -> list[str]:
        """Where two classes share a name, each gets its parent's name too: `crane (wading bird)`."""
        labels = [self.wordnet.label(sense) for sense in senses]
        uses = Counter(map(identity, labels))
        return [
            f"{label} ({self.wordnet.label(self.wordnet.parents[sense])})" if uses[identity(label)] > 1 else label
            for label, sense in zip(labels, senses, strict=True)
        ]


def _largest(names: Iterable[str], weights: Iterable[float], count: int) -> list[tuple[str, float]]:
    totals: dict[str, float] = {}
    for name, weight in zip(names, weights, strict=True):
        totals[name] = totals.get(name, 0) + weight
    return sorted(totals.items(), key=lambda item: -item[1])[:count]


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
