"""What each class name means: its WordNet senses, chosen with the rest of the list, and its semantic vector."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from embeddings.encoders import DEFAULT, Encoder, blend, require_known
from embeddings.names import phrase
from embeddings.wordnet import Flag, WordNet, load_wordnet

log = logging.getLogger("zsl")

_PARENT_WEIGHT = 0.5  # in a sense's vector, where its name and definition have 1; the shipped vectors are built with it
_MIN_SHARE = 0.03  # a less likely sense is neither worth building nor showing
_CONTEXT = 512  # names of a long list that take part in the choice


@dataclass(frozen=True)
class SenseWeights:
    """Log-odds for a sense, per unit of each kind of evidence, and what becomes of the chosen senses."""

    like_word: float  # its likeness to a name that is a WordNet word
    like_phrase: float  # or to one of which only parts are
    like_list: float
    list_neighbours: int  # the other names, nearest first, whose likeness counts
    like_description: float
    common_use: float
    photographed: float  # the backbone has a class for it or for one of its kinds
    photographed_kinds: float  # for the log of their number
    abstract: float  # and never photographed
    kind_of_person: float
    each_spelling: float  # the name and a synonym agree on it
    word_senses: float  # their weight in the vector of a WordNet word, where the name has 1
    phrase_senses: float  # and in that of a phrase


@dataclass(frozen=True)
class ClassSpec:
    """A class as a user gives it. `crane (the bird)` is short for a name with a description."""

    name: str
    synonyms: tuple[str, ...] = ()
    description: str = ""

    def texts(self) -> tuple[list[str], str]:
        """Its spellings in plain words, and its description."""
        name, bracket, hint = self.name.partition("(")
        if not (bracket and name.strip() and hint.endswith(")")):
            name, hint = self.name, ""
        return [phrase(text).lower() for text in (name, *self.synonyms)], phrase(f"{hint[:-1]} {self.description}")


@dataclass(frozen=True)
class Meaning:
    vector: np.ndarray
    senses: dict[int, float]  # shares, summing to about 1; empty for a name outside WordNet
    whole: bool  # the senses are those of the whole name, not of some of its words
    heads: frozenset[int] = frozenset()  # otherwise, the senses of its last words: a wild animal is an animal


def name_vectors(encoder: Encoder, classes: Sequence[ClassSpec]) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors of the classes as written, and of their descriptions alone (NaN where there is none)."""
    texts = [spec.texts() for spec in classes]
    vectors = iter(encoder.encode([text for spellings, description in texts for text in (*spellings, description)]))
    names, descriptions = [], []
    for spellings, _ in texts:
        parts = np.stack([next(vectors) for _ in range(len(spellings) + 1)])
        for other in load_wordnet().other_names(spellings[0]) if np.isnan(parts[:, 0]).all() else ():
            if not np.isnan(vector := encoder.encode([other])[0]).any():
                log.info("The vectors lack %r, so WordNet's %r stands for it.", spellings[0], other)
                parts[0] = vector
                break
        names.append(blend(parts, np.array([1] + [1 / len(spellings)] * (len(spellings) - 1) + [1])))
        descriptions.append(parts[-1])
    return require_known(encoder, [spec.name for spec in classes], np.stack(names)), np.stack(descriptions)


def sense_vectors(encoder: Encoder, wordnet: WordNet, senses: np.ndarray) -> np.ndarray:
    """Unit vectors from each sense's name, definition and parent; NaN where the encoder knows none of them."""
    if encoder.source != DEFAULT or "vectors" not in wordnet.arrays:
        return _encode_senses(encoder, wordnet, senses)
    rows = wordnet.arrays["vector_rows"][senses]
    vectors = wordnet.arrays["vectors"][rows].astype(np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    if (rows < 0).any():
        vectors[rows < 0] = _encode_senses(encoder, wordnet, senses[rows < 0])
    return vectors


def _encode_senses(encoder: Encoder, wordnet: WordNet, senses: np.ndarray) -> np.ndarray:
    texts = [text for sense in senses.tolist() for text in wordnet.texts(sense)]
    rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    vectors = encoder.encode(list(rows))[[rows[text] for text in texts]]
    return blend(vectors.reshape(len(senses), 3, vectors.shape[1]), np.array([1, 1, _PARENT_WEIGHT]))


def meanings(
    encoder: Encoder, wordnet: WordNet, classes: Sequence[ClassSpec], photographed: np.ndarray, weights: SenseWeights
) -> list[Meaning]:
    """`photographed` marks the senses that the backbone has a class for."""
    names, descriptions = name_vectors(encoder, classes)
    candidates = [_candidates(wordnet, spec.texts()[0], weights) for spec in classes]
    needed = np.unique(np.array([sense for odds, _ in candidates for sense in odds], int))
    vectors = np.nan_to_num(sense_vectors(encoder, wordnet, needed))
    by_name = np.argsort([spec.name for spec in classes])  # so that the order of the list changes nothing
    context = by_name[:: -(-len(classes) // _CONTEXT)]
    like_list = vectors @ names[context].T

    result = []
    for place, (odds, whole) in enumerate(candidates):
        if not odds:
            result.append(Meaning(names[place], {}, whole=False))
            continue
        senses = np.array(list(odds))
        rows = needed.searchsorted(senses)
        seen_kinds = np.array([photographed[wordnet.kinds(sense)].sum() for sense in odds])
        like_name, in_vector = (
            (weights.like_word, weights.word_senses) if whole else (weights.like_phrase, weights.phrase_senses)
        )
        score = np.array(list(odds.values())) + like_name * (vectors[rows] @ names[place])
        score += weights.like_description * (vectors[rows] @ np.nan_to_num(descriptions[place]))
        score += weights.photographed * (seen_kinds > 0)
        score += weights.photographed_kinds * np.log1p(seen_kinds)
        if len(classes) > 1:
            nearest = np.sort(like_list[rows][:, context != place], axis=1)[:, -weights.list_neighbours :]
            score += weights.like_list * nearest.mean(axis=1)
        shares = np.exp(score - score.max())
        shares /= shares.sum()
        vector = blend(np.stack([names[place], shares @ vectors[rows]]), np.array([1, in_vector]))
        kept = {int(senses[row]): float(shares[row]) for row in np.argsort(-shares) if shares[row] > _MIN_SHARE}
        words = classes[place].texts()[0][0].split()
        heads = (
            [] if whole else [sense for start in range(len(words)) for sense in wordnet.senses(" ".join(words[start:]))]
        )
        result.append(Meaning(vector, kept, whole, frozenset(heads)))
    return result


def _candidates(wordnet: WordNet, spellings: list[str], weights: SenseWeights) -> tuple[dict[int, float], bool]:
    """Senses with their prior log-odds, and whether they are those of a whole spelling."""
    odds: dict[int, float] = {}
    for spelling in dict.fromkeys(spellings):
        for sense, uses in wordnet.senses(spelling).items():
            odds[sense] = odds[sense] + weights.each_spelling if sense in odds else weights.common_use * np.log1p(uses)
    whole = bool(odds)
    if not whole:  # a longer part says more, and an English phrase ends in its head noun
        words = spellings[0].split()[:12]
        for length in range(1, min(4, len(words))):
            for stop in range(length, len(words) + 1):
                if len(part := " ".join(words[stop - length : stop])) > 2:
                    odds |= dict.fromkeys(wordnet.senses(part), length + (stop == len(words)))
    for sense in odds:
        flags = int(wordnet.flags[sense])
        odds[sense] += weights.abstract * (not flags & (Flag.PHYSICAL | Flag.IMAGENET_22K))
        odds[sense] += weights.kind_of_person * bool(flags & wordnet.flags[wordnet.parents[sense]] & Flag.PERSON)
    return odds, whole
