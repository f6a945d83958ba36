"""WordNet's nouns: words to senses, senses to their kinds. A sense is its row in the shipped file."""

import bisect
import re
import zlib
from collections.abc import Sequence
from enum import IntFlag
from functools import cache, cached_property

import numpy as np

from embeddings.names import identity
from zsl_common import tensors
from zsl_common.files import WEIGHTS

FILE, KIND, VERSION = WEIGHTS / "wordnet.safetensors", "zsl WordNet", 1
PERSON, ORGANISM = "n00007846", "n00004475"
_PLURALS = (("s", ""), ("es", ""), ("ies", "y"), ("men", "man"), ("people", "person"))


class Flag(IntFlag):
    PHYSICAL = 1
    PERSON = 2  # a person, or a group of people
    OFFENSIVE = 4  # has no name that is fit to print
    IMAGENET_1K = 8
    IMAGENET_22K = 16


def word_key(text: str) -> str:
    """`Wilson's warbler` and `wilson-warbler` are one word."""
    return re.sub(r"\W", "", identity(re.sub(r"'s\b", "", text)))


def singulars(word: str) -> list[str]:
    return [word.removesuffix(end) + stem for end, stem in _PLURALS if word.endswith(end) and not word.endswith("ss")]


class WordNet:
    def __init__(self, arrays: dict[str, np.ndarray], irregular_plurals: dict[str, str]) -> None:
        self.arrays, self._irregular = arrays, irregular_plurals
        self.parents, self.flags = arrays["parents"], arrays["flags"]
        self._kinds: dict[int, np.ndarray] = {}

    def senses(self, text: str) -> dict[int, int]:
        """The senses of a word or phrase, singular or plural, each with how often it is used in WordNet's corpus."""
        key, (*first, last) = word_key(text), text.lower().split() or [""]
        found: dict[int, int] = {}
        for form in (key, word_key("".join(first) + self._irregular.get(last, last)), *singulars(key)):
            place = bisect.bisect_left(self._words, form)
            if self._words[place : place + 1] == [form]:
                start, stop = self.arrays["word_starts"][place : place + 2]
                found = dict(self.arrays["word_senses"][start:stop].tolist()) | found
        return found

    def other_names(self, text: str) -> list[str]:
        """Single words that can stand for it: its singular, or what its only sense is called or defined as."""
        names = [word for word in singulars(text) if self.senses(word)]
        if len(senses := list(self.senses(text))) == 1 and not self.flags[senses[0]] & (Flag.PERSON | Flag.OFFENSIVE):
            name, definition, _ = self.texts(senses[0])
            names += [name, definition, *singulars(definition)]
        return [name for name in names if " " not in name]

    def from_ids(self, ids: Sequence[str]) -> np.ndarray:
        """Senses for ImageNet's ids, such as `n02084071`; -1 for one that WordNet lacks."""
        offsets, wanted = self.arrays["offsets"], np.array([int(name[1:]) for name in ids], np.int32)
        places = offsets.searchsorted(wanted).clip(max=len(offsets) - 1)
        return np.where(offsets[places] == wanted, places, -1)

    def kinds(self, sense: int) -> np.ndarray:
        """The sense and everything below it."""
        if sense not in self._kinds:
            bounds, levels = self.arrays["child_starts"], [np.array([sense])]
            while (counts := bounds[levels[-1] + 1] - bounds[levels[-1]]).any():
                places = np.repeat(bounds[levels[-1] + 1] - counts.cumsum(), counts) + np.arange(counts.sum())
                levels.append(self.arrays["children"][places])
            self._kinds[sense] = np.unique(np.concatenate(levels)) if len(levels) > 1 else levels[0]
        return self._kinds[sense]

    def texts(self, sense: int) -> tuple[str, str, str]:
        """Name, definition and parent's name, for an encoder. Never print these: use `label` and `gloss`."""
        return self._names[sense], self._definitions[sense], self._names[self.parents[sense]]

    def is_proper_name(self, sense: int) -> bool:
        return self._names[sense][0].isupper()

    def label(self, sense: int) -> str:
        """A name that is fit to print. The senses below "person" hold slurs and judgements, so each is "person"."""
        if (flags := int(self.flags[sense])) & Flag.PERSON:
            return "person"
        return self.label(self.parents[sense]) if flags & Flag.OFFENSIVE else self._names[sense]

    def gloss(self, sense: int) -> str:
        if self.flags[sense] & (Flag.PERSON | Flag.OFFENSIVE):
            return self.label(sense)
        return f"{self.label(sense)}: {self._definitions[sense].split(';')[0]}"

    @cached_property
    def _words(self) -> list[str]:
        return tensors.unpack_lines(self.arrays["words"])

    @cached_property
    def _names(self) -> list[str]:
        return tensors.unpack_lines(self.arrays["names"])

    @cached_property
    def _definitions(self) -> list[str]:
        return zlib.decompress(self.arrays["definitions"].tobytes()).decode().split("\n")


@cache
def load_wordnet() -> WordNet:
    return WordNet(*tensors.read(FILE, KIND, VERSION))
