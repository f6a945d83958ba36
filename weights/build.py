"""Rebuild the files in this folder:  python weights/build.py /usr/share/wordnet

The argument is WordNet 3.0's database folder; Debian's `wordnet-base` package puts it there. No photo is used.
"""

import argparse
import re
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm.data
from tokenizers import Tokenizer

from embeddings import vocabulary
from embeddings import wordnet as shipped
from embeddings.encoders import DEFAULT, open_encoder
from embeddings.names import identity
from embeddings.senses import sense_vectors
from embeddings.siglip_text import SiglipText
from embeddings.wordings import TEMPLATES, in_templates
from embeddings.wordnet import PERSON, Flag, WordNet, word_key
from extractors import registry
from extractors.network import Network
from zsl_app.glap.algebra import unit
from zsl_app.glap.settings import Settings
from zsl_app.models.model import DEFAULT_FILE, FAST_FILE, Model
from zsl_common import hub, tensors

PHYSICAL, PEOPLE, HOMINID = "n00001930", "n07942152", "n02471762"
ABUSIVE_USAGE = {6717170, 6718862, 7124340}  # WordNet's marks for disparagement, ethnic slurs and obscenity
# Words that WordNet does not mark, yet nobody wants to read beside their photo.
UNMARKED = re.compile(
    r"\b(bitch|cock|coon|jackass|ass|nigger\w*|negro\w*|kaffir|kafir|squaw\w*|hottentot\w*|blackamoor"
    r"|jew|jew's|jewfish|jewbush|gypsy|golliwog+|dick|bastard|kaffer\w*|fagot\w*|slave|darky|chinaman|pussy|dildo|dago|mammy)\b",
    re.IGNORECASE,
)
# Definitions of things that are no person, yet describe or judge one who is in the photo.
PERSONAL = re.compile(
    r"\b(naked|nude|nudity|sexual(?! reproduction| spores?)|sexually (?!mature|immature|reproduc|produc)\w+|erotic"
    r"|obscene|pornograph\w+|genitals?|buttocks|breasts|muscular (young )?man|attractive (young )?(wo)?man|criminals?"
    r"|minimal attire|prostitutes?|corpse|ugly|fat person|underwear|undergarment|underpants|lingerie|hairpiece)\b"
)
TAXON, MEMBERS = "n07992450", 6
ANIMAL, ARTIFACT, FOOD, OBJECT, PLANT = 5, 6, 13, 17, 20  # WordNet's lexicographer files
SETTINGS = Settings(penalty=0.5, width=1.0, precision=0.85, fit_threshold=-0.1)


@dataclass
class Synset:
    offset: int
    file: int
    words: list[str]
    parents: list[int]
    members: list[int]  # of a group, such as a genus
    instance: bool  # a named individual or place
    abusive: bool
    definition: str


def read_synsets(folder: Path) -> list[Synset]:
    synsets = []
    for line in (folder / "data.noun").read_text().splitlines():
        if not line.startswith(" "):
            head, gloss = line.split("|", 1)
            fields = head.split()
            end = 4 + 2 * int(fields[3], 16)
            links = [(fields[place], int(fields[place + 1])) for place in range(end + 1, len(fields), 4)]
            synsets.append(
                Synset(
                    int(fields[0]),
                    int(fields[1]),
                    [word.replace("_", " ") for word in fields[4:end:2]],
                    [target for kind, target in links if kind in {"@", "@i"}],
                    [target for kind, target in links if kind == "%m"],
                    any(kind == "@i" for kind, _ in links),
                    any(kind == ";u" and target in ABUSIVE_USAGE for kind, target in links),
                    gloss.split('; "')[0].strip(),
                )
            )
    return synsets


def word_index(folder: Path, row_of: dict[int, int]) -> dict[str, np.ndarray]:
    counts = (line.split() for line in (folder / "cntlist.rev").read_text().splitlines())
    uses = {(key.split("%")[0], int(number)): int(count) for key, number, count in counts if "%1:" in key}
    index: dict[str, dict[int, int]] = {}
    for line in (folder / "index.noun").read_text().splitlines():
        if not line.startswith(" "):
            word, _, senses, *rest = line.split()
            text = word.replace("_", " ")
            for key in dict.fromkeys([word_key(text), word_key(text.replace("'", ""))]):
                for number, offset in enumerate(rest[-int(senses) :], 1):
                    index.setdefault(key, {}).setdefault(row_of[int(offset)], uses.get((word, number), 0))
    words = sorted(index)
    return {
        "words": tensors.pack_lines(words),
        "word_starts": np.cumsum([0, *(len(index[word]) for word in words)], dtype=np.int32),
        "word_senses": np.array([pair for word in words for pair in index[word].items()], np.int32),
    }


def build_wordnet(folder: Path, synsets: list[Synset]) -> WordNet:
    row_of = {synset.offset: row for row, synset in enumerate(synsets)}
    children: list[list[int]] = [[] for _ in synsets]
    for row, synset in enumerate(synsets):
        for parent in synset.parents:
            children[row_of[parent]].append(row)
    unfit = [it.abusive or (it.file not in {ANIMAL, PLANT, FOOD} and PERSONAL.search(it.definition)) for it in synsets]
    fit = [
        [] if bad else [word for word in synset.words if not UNMARKED.search(word)]
        for synset, bad in zip(synsets, unfit, strict=True)
    ]
    definitions = "\n".join(synset.definition for synset in synsets).encode()
    arrays = word_index(folder, row_of) | {
        "offsets": np.array(list(row_of), np.int32),
        "parents": np.array([row_of[(synset.parents or [synset.offset])[0]] for synset in synsets], np.int32),
        "child_starts": np.cumsum([0, *map(len, children)], dtype=np.int32),
        "children": np.array([child for group in children for child in group], np.int32),
        "names": tensors.pack_lines((words or synset.words)[0] for words, synset in zip(fit, synsets, strict=True)),
        "definitions": np.frombuffer(zlib.compress(definitions, 9), np.uint8),
        "flags": np.array([0 if words else Flag.OFFENSIVE for words in fit], np.uint8),
    }
    plurals = dict(line.split()[:2] for line in (folder / "noun.exc").read_text().splitlines())
    wordnet = WordNet(arrays, plurals)
    for root, flag in ((PHYSICAL, Flag.PHYSICAL), (PERSON, Flag.PERSON), (PEOPLE, Flag.PERSON), (HOMINID, Flag.PERSON)):
        wordnet.flags[wordnet.kinds(wordnet.from_ids([root])[0])] |= int(flag)
    for subset, flag in (("imagenet-1k", Flag.IMAGENET_1K), ("imagenet-22k", Flag.IMAGENET_22K)):
        wordnet.flags[wordnet.from_ids(timm.data.ImageNetInfo(subset).label_names())] |= int(flag)

    # Vectors ship for every sense that a photo is likely to show. The rest are computed when a name needs them.
    things = (wordnet.flags & int(Flag.PHYSICAL) > 0) & ~np.array([synset.instance for synset in synsets])
    senses = np.flatnonzero(things | (wordnet.flags & int(Flag.IMAGENET_22K) > 0))
    vectors = sense_vectors(open_encoder(DEFAULT), wordnet, senses)
    arrays["vectors"] = np.round(127 * vectors / abs(vectors).max(axis=1, keepdims=True)).astype(np.int8)
    arrays["vector_rows"] = np.full(len(synsets), -1, np.int32)
    arrays["vector_rows"][senses] = np.arange(len(senses))
    tensors.write(shipped.FILE, shipped.KIND, shipped.VERSION, arrays, plurals)
    return wordnet


def fast_vocabulary(wordnet: WordNet, synsets: list[Synset], network: Network) -> list[str]:
    """Things, animals and plants that the backbone learnt well; others that are close kin to those; and "person"."""
    lengths = network.classifier()[2]
    learnt = np.zeros(len(synsets), bool)
    learnt[wordnet.from_ids(network.wordnet_ids)[lengths > 0.85 * np.median(lengths)]] = True
    tokenizer = Tokenizer.from_file(str(hub.fetch(hub.MINILM, "tokenizer.json")))  # it splits rare words
    tokenizer.no_padding()
    chosen = {}
    for sense, synset in enumerate(synsets):
        flags, parent = int(wordnet.flags[sense]), int(wordnet.parents[sense])
        if flags & (Flag.PERSON | Flag.OFFENSIVE) or not flags & Flag.PHYSICAL or synset.instance:
            continue
        kinds, siblings = wordnet.kinds(sense), wordnet.kinds(parent)
        is_seen = learnt[sense] and synset.file in {ANIMAL, ARTIFACT, FOOD, OBJECT, PLANT}
        name = wordnet.label(sense)
        common = wordnet.senses(name).get(sense, 0) > 0
        if len(kinds) > 8 and not common and len(tokenizer.encode(name.split()[-1]).ids) > 3:
            continue  # a specialist's word for a group, such as "odonate": its kinds and its parent say it better
        is_seen |= common and synset.file == ANIMAL and bool(flags & Flag.IMAGENET_22K)
        is_kin = (
            len(kinds) == 1 and len(siblings) < 60 and learnt[siblings].sum() >= 2 and not flags & Flag.IMAGENET_22K
        )
        if is_seen or (is_kin and synset.file in {ANIMAL, ARTIFACT, FOOD, PLANT}):
            key = identity(wordnet.label(sense)), identity(wordnet.label(parent))
            if key not in chosen or is_seen:
                chosen[key] = sense
    # A class that the backbone never saw is no rival to a seen one of the same name.
    uses = Counter(name for name, _ in chosen)
    senses = [
        sense for (name, _), sense in chosen.items() if wordnet.flags[sense] & Flag.IMAGENET_22K or uses[name] == 1
    ]
    return [PERSON, *(f"n{synsets[sense].offset:08}" for sense in senses)]


def taxa(wordnet: WordNet, synsets: list[Synset]) -> dict[str, list[str]]:
    """English names for each Latin one that is not also an English word. A group gets its best-known members'."""
    row_of = {synset.offset: row for row, synset in enumerate(synsets)}
    groups = set(wordnet.kinds(wordnet.from_ids([TAXON])[0]).tolist())
    ranks = ("genus ", "family ", "order ", "class ", "phylum ", "subfamily ", "suborder ", "subclass ", "division ")
    genera = {word.removeprefix("genus ") for row in groups for word in synsets[row].words}

    def is_latin(word: str, row: int) -> bool:
        return row in groups or (synsets[row].file in {ANIMAL, PLANT} and " " in word and word.split()[0] in genera)

    def members(row: int) -> list[int]:
        inside = [row_of[offset] for offset in synsets[row].members]
        return [row] if row not in groups else [sense for member in inside for sense in members(member)]

    def organisms(name: str) -> set[int]:
        return {sense for sense in wordnet.senses(name) if synsets[sense].file in {ANIMAL, PLANT}}

    def fame(row: int) -> tuple[int, int, int]:
        kinds = wordnet.kinds(row)
        in_imagenet = (
            int((wordnet.flags[kinds] & int(flag) > 0).sum()) for flag in (Flag.IMAGENET_1K, Flag.IMAGENET_22K)
        )
        return wordnet.senses(wordnet.label(row)).get(row, 0), *in_imagenet

    found: dict[str, list[str]] = {}
    english = set()
    for row, synset in enumerate(synsets):
        for word in synset.words:
            if not is_latin(word, row):
                english.add(word_key(word))
            elif synset.file in {ANIMAL, PLANT}:
                inside = members(row)
                if row in groups:  # a member may be a specialist's word, such as "lepidopterous insect" for moths
                    inside += np.flatnonzero(np.isin(wordnet.parents, inside)).tolist()
                    inside = [it for it in inside if organisms(wordnet.label(it)) <= set(inside)]
                inside = [it for it in inside if not wordnet.flags[it] & Flag.OFFENSIVE]
                names = list(dict.fromkeys(wordnet.label(it) for it in sorted(inside, key=fame, reverse=True)))
                names = [name.lower() for name in names if name.split()[0] not in genera or name.islower()]
                if names:
                    found[word_key(word.split(" ", 1)[1] if word.startswith(ranks) else word)] = names[:MEMBERS]
    return {key: names for key, names in sorted(found.items()) if key not in english}


def build_vocabulary(latin: dict[str, list[str]]) -> None:
    words = vocabulary.Words.parse(vocabulary.SOURCE.read_text("utf-8"))
    texts = [text for wording in words.wordings for text in in_templates(wording)]
    vectors = np.concatenate(list(SiglipText().encode(texts))).reshape(len(words.wordings), len(TEMPLATES), -1)
    arrays = {"vectors": unit(vectors.mean(axis=1)).astype(np.float16)}
    tensors.write(vocabulary.FILE, vocabulary.FORMAT, vocabulary.VERSION, arrays, {"words": vars(words), "taxa": latin})
    print(f"{len(words.labels):,} labels in {len(words.wordings):,} wordings, and {len(latin):,} Latin names")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wordnet", type=Path)
    folder = parser.parse_args().wordnet
    synsets = read_synsets(folder)
    wordnet = build_wordnet(folder, synsets)
    targets = fast_vocabulary(wordnet, synsets, Network(registry.BACKBONES[registry.DEFAULT]))
    print(f"{len(synsets):,} senses, and {len(targets):,} classes for --fast")
    models = {
        FAST_FILE: Model("imagenet", registry.DEFAULT, SETTINGS, targets, vectors=DEFAULT),
        DEFAULT_FILE: Model("vision_language", registry.SIGLIP, Settings(), []),
    }
    for path, model in models.items():
        model.constants = {}  # a shipped model takes them from constants.json
        model.save(path)
    build_vocabulary(taxa(wordnet, synsets))


if __name__ == "__main__":
    main()
