"""Which "unseen" classes a backbone was pretrained on."""

import re
from collections.abc import Sequence

from embeddings.encoders import DEFAULT, open_encoder
from embeddings.senses import ClassSpec, SenseWeights, meanings
from embeddings.wordnet import Flag, load_wordnet
from extractors.network import Network
from zsl_app.models.model import shipped_constants

_LIKELY = 0.15  # the share from which a sense counts as one that the name may mean


def pretrained_on(names: Sequence[str], networks: Sequence[Network] | None) -> list[str | None]:
    """For each name "yes", "a kind of it" or None; "unknown" if the backbone's classes are not known.

    None stands for xlsa17's features, which come from an ImageNet-1k ResNet.
    """
    corpus = Flag.IMAGENET_1K if networks is None else 0
    for network in networks or ():
        if len(network.wordnet_ids) > 1000 or re.search(r"in(12|21|22)k", network.backbone.model):
            corpus |= Flag.IMAGENET_22K
        elif network.wordnet_ids or "in1k" in network.backbone.model:
            corpus |= Flag.IMAGENET_1K
    if not corpus:
        return ["unknown"] * len(names)
    lexicon = load_wordnet()
    seen = lexicon.flags & int(corpus) > 0
    photographed = lexicon.flags & int(Flag.IMAGENET_22K) > 0
    words = [spec for spec in map(ClassSpec, names) if lexicon.senses(spec.texts()[0][0])]
    weights = SenseWeights(**shipped_constants("imagenet")["senses"])
    understood = meanings(open_encoder(DEFAULT), lexicon, words, photographed, weights) if words else []
    answers = {}
    for spec, meaning in zip(words, understood, strict=True):
        senses = [sense for sense, share in meaning.senses.items() if share > _LIKELY]
        if any(seen[lexicon.kinds(sense)].any() for sense in senses):
            answers[spec.name] = "yes" if seen[senses].any() else "a kind of it"
    is_public = not any(network.backbone.library == "siglip" for network in networks or ())
    return [answers.get(name, None if is_public else "unknown") for name in names]
