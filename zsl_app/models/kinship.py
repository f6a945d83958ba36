"""Which seen classes each name covers or is related to, by WordNet's hierarchy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from embeddings.senses import Meaning
from embeddings.wordnet import PERSON, Flag, WordNet
from zsl_app.glap.neighbours import Kinship

_NONE = np.empty(0, int)


@dataclass(frozen=True)
class KinshipWeights:
    sibling: float  # similarity that is added for a sense's siblings
    phrase_kin: float  # and for the kinds of a word in a phrase
    breadth: float  # each of the n seen classes that a name covers weighs n to the minus this
    familiarity: float  # the power of a word's frequency, in the vocabulary
    broad: int  # a name loosely covers a broader sense that it is some part of, if that has more kinds than this
    loose: float  # at this weight


class Hierarchy:
    """`row_of` is each sense's seen class, or -1. `listed` is false for the built-in vocabulary."""

    def __init__(
        self,
        wordnet: WordNet,
        row_of: np.ndarray,
        meanings: Sequence[Meaning],
        weights: KinshipWeights,
        *,
        listed: bool,
    ) -> None:
        self._wordnet, self._row_of, self._weights, self._listed = wordnet, row_of, weights, listed
        self._rows = cache(self._find_rows)
        # With both "dog" and "beagle" in the list, beagles belong to the narrower class.
        self._narrowest = np.full(row_of.max() + 1, np.inf)
        whole = [meaning for meaning in meanings if meaning.whole]
        for sense in {sense for meaning in whole for sense in meaning.senses}:
            rows = self._rows(sense)
            self._narrowest[rows] = self._narrowest[rows].clip(max=len(wordnet.kinds(sense)))
        self.kinships = [self._kinship(meaning) for meaning in meanings]

    def kinds(self) -> np.ndarray:
        """The seen classes that are kinds of a listed class. In the vocabulary each is a class of its own."""
        if not self._listed:
            return _NONE
        belongs = np.isfinite(self._narrowest)
        for kinship in self.kinships:
            belongs[kinship.loose] = True
        return np.flatnonzero(belongs)

    def _kinship(self, meaning: Meaning) -> Kinship:
        covered, cover, seen_share, related = [_NONE], [np.empty(0, np.float32)], 0.0, []
        bonus = self._weights.sibling if meaning.whole else self._weights.phrase_kin
        for sense, share in meaning.senses.items():
            family = int(self._wordnet.parents[sense]) if meaning.whole else sense
            related.append((self._rows(family), share * bonus))
            if meaning.whole and len(own := self._unclaimed(sense)):
                covered.append(own)
                cover.append(np.full(len(own), share * self._weight(sense, len(own)), np.float32))
                seen_share += share
        broader = self._broader(meaning) if self._listed else None
        loose = self._unclaimed(broader) if broader and len(self._rows(broader)) > self._weights.broad else _NONE
        loose_cover = self._weights.loose * max(1, len(loose)) ** -self._weights.breadth
        return Kinship(np.concatenate(covered), np.concatenate(cover), seen_share, related, loose, loose_cover)

    def _weight(self, sense: int, kinds: int) -> float:
        """A user's classes are about equally likely. In the vocabulary, broad and common words are likelier."""
        if self._listed:
            return kinds**-self._weights.breadth
        return (1 + self._wordnet.senses(self._wordnet.label(sense)).get(sense, 0)) ** self._weights.familiarity

    def _broader(self, meaning: Meaning) -> int | None:
        """What the name is some part of: a "wild animal" is some animal, and a "tourist" looks like anyone."""
        likely = list(meaning.senses)
        heads = [sense for sense in likely if sense in meaning.heads]
        for sense in (likely if meaning.whole else heads)[:1]:
            # A proper name is as likely a pet's or a cartoon's, and must not take in every person.
            if self._wordnet.flags[sense] & Flag.PERSON and not self._wordnet.is_proper_name(sense):
                return int(self._wordnet.from_ids([PERSON])[0])
        return heads[0] if heads else None

    def _unclaimed(self, sense: int) -> np.ndarray:
        rows = self._rows(sense)
        return rows[self._narrowest[rows] >= len(self._wordnet.kinds(sense))]

    def _find_rows(self, sense: int) -> np.ndarray:
        found = self._row_of[self._wordnet.kinds(sense)]
        return found[found >= 0]
