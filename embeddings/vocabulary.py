"""Everyday words in a hierarchy, with their SigLIP 2 vectors. weights/README.md explains the source's notation."""

from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from embeddings.wordnet import singulars, word_key
from zsl_common import tensors
from zsl_common.files import WEIGHTS

SOURCE, FILE = WEIGHTS / "vocabulary.txt", WEIGHTS / "vocabulary.safetensors"
FORMAT, VERSION = "zsl vocabulary", 1
PERSON, ANIMAL, BLANK = "person", "animal", "blank"


@dataclass
class Words:
    """A word is a place in `labels`, or past its end a group, which covers labels but is not one."""

    labels: list[str] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)  # -1 at the top; a parent comes before its kinds
    groups: dict[str, list[str]] = field(default_factory=dict)
    wordings: list[str] = field(default_factory=list)
    owners: list[int] = field(default_factory=list)  # each wording's word

    @classmethod
    def parse(cls, text: str) -> "Words":
        words, path = cls(), [-1]
        for line in text.splitlines():
            if " > " in line:
                names, members = (side.split(", ") for side in line.split(" > "))
                for name in names:
                    words.owners.append(len(words.labels) + len(words.groups))
                    words.wordings.append(name)
                    words.groups[name] = members
            elif line.strip() and not line.startswith("#"):
                del path[(len(line) - len(line.lstrip())) // 2 + 1 :]
                heads, _, kinds = line.strip().partition(": ")
                path.append(words._add(heads, path[-1]))
                words._add(kinds, path[-1])
        return words

    def _add(self, entries: str, parent: int) -> int:
        for entry in filter(None, entries.split(", ")):
            label, _, wordings = entry.partition(" = ")
            for wording in (wordings or label).split("; "):
                self.wordings.append(wording)
                self.owners.append(len(self.labels))
            self.labels.append(label)
            self.parents.append(parent)
        return len(self.labels) - 1


class Vocabulary:
    def __init__(self, words: Words, vectors: np.ndarray, taxa: dict[str, list[str]]) -> None:
        self.words, self.vectors, self._taxa = words, vectors, taxa
        self.owners, self.parents = np.array(words.owners), np.array(words.parents)
        self.names = [*words.labels, *words.groups]

    def find(self, name: str, vector: np.ndarray, min_cosine: float) -> int | None:
        """The wording that a name stands for: by its spelling, or in any language by its vector."""
        key = word_key(name)
        if spelled := [self._spellings[form] for form in (key, *singulars(key)) if form in self._spellings]:
            return spelled[0]
        cosines = self.vectors @ vector
        return int(cosines.argmax()) if cosines.max() >= min_cosine else None

    def kinds(self, wording: int) -> np.ndarray:
        """A mask over the wordings. A word's first covers all below the word; a later one, such as "kitten", itself."""
        word = int(self.owners[wording])
        if word >= len(self.parents):
            members = self.words.groups[self.names[word]]
            return np.any([self.kinds(self._first(self.names.index(name))) for name in members], axis=0)
        if wording != self._first(word):
            return np.arange(len(self.owners)) == wording
        # Labels stand in outline order, so a word's kinds are the run that follows it.
        later = np.flatnonzero(self.parents[word + 1 :] < word)
        return (word <= self.owners) & (self.owners < (word + 1 + later[0] if len(later) else len(self.parents)))

    def broader(self, wording: int) -> list[int]:
        """The wordings that it is a kind of."""
        word = int(self.owners[wording])
        found = [self._first(word)]
        while word < len(self.parents) and (word := int(self.parents[word])) >= 0:
            found += np.flatnonzero(self.owners == word).tolist()
        return found

    def common_names(self, name: str) -> list[str]:
        """For the Latin name of a species, its English one; for that of a genus or an order, its members'."""
        return self._taxa.get(word_key(name), [])

    def _first(self, word: int) -> int:
        return int(self.owners.searchsorted(word))

    @cached_property
    def _spellings(self) -> dict[str, int]:
        by_wording = {word_key(text): wording for wording, text in enumerate(self.words.wordings)}
        return by_wording | {word_key(name): self._first(word) for word, name in enumerate(self.names)}


@cache
def load_vocabulary() -> Vocabulary:
    arrays, meta = tensors.read(FILE, FORMAT, VERSION)
    return Vocabulary(Words(**meta["words"]), arrays["vectors"].astype(np.float32), meta["taxa"])
