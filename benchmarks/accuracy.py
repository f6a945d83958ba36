"""The default model beside plain SigLIP 2:  python benchmarks/accuracy.py DATA

DATA is the folder that docs/accuracy.md describes. Figures are per-class top-1 unless a row says otherwise.
"""

import argparse
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import library
import numpy as np
from labelled import Labelled, calibration_error, examples, half_lists, nameless, rejection, uneven_folders
from photo_sets import HELD_OUT, TUNING, PhotoSet, blank_frames
from PIL import Image
from sklearn.metrics import roc_auc_score
from wording_cases import TEN_ANIMALS, imagenet_lists

from embeddings.names import phrase
from embeddings.vocabulary import load_vocabulary
from embeddings.wordnet import load_wordnet
from zsl_app import Classifier, Collection, Features, Model
from zsl_app.glap.algebra import unit
from zsl_app.glap.metrics import per_class_accuracy
from zsl_app.models.cached_text import CachedText
from zsl_app.models.kind import Options
from zsl_app.outputs.terminal import table


def cosines(photos, names, exact=True):
    """SigLIP 2's own recipe, in float32. tests/test_siglip.py holds both networks to transformers'."""
    texts = [f"this is a photo of {phrase(name).lower()}." for name in names]
    vectors = CachedText(Options(quality="exact" if exact else "fast")).encode(texts)
    return unit(Features("siglip2", fast=True, exact=exact).extract(list(map(squashed, photos)))[1]) @ vectors.T


def siglip(photos, names, exact=True):
    return cosines(photos, names, exact).argmax(axis=1)


def squashed(photo):
    """zsl would fold a panorama, which the recipe does not."""
    image = photo if isinstance(photo, Image.Image) else Image.open(photo)
    is_wide = max(image.size) > 2.5 * min(image.size)
    return image.convert("RGB").resize((224, 224), Image.Resampling.BILINEAR) if is_wide else photo


def answers(classifier, photos):
    return classifier.probabilities(photos).argmax(axis=1)


def by_set(data, measure):
    columns = {name: measure(Labelled(data, name), name) for name in (*TUNING, *HELD_OUT)}
    rows = []
    for row in columns[TUNING[0]]:
        figures = np.array([column[row] for column in columns.values()])
        means = figures[: len(TUNING)].mean(), figures[len(TUNING) :].mean(), figures.mean()
        rows.append([row, *(f"{it:.3f}" if re.search("AUROC|error", row) else it for it in (*figures, *means))])
    return table(["", *columns, "tuning", "held out", "all"], rows)


def names(data):
    def measure(it, name):
        photos, features, scorer = it.photos.tolist(), it.collection.features, it.classifier.labeller.class_set.scorer

        def language(**constants):
            model = Model.load()
            model.constants["language"] |= constants
            return replace(Classifier(it.classes, model=model).labeller.class_set.scorer, transfer=None)(features)[
                1
            ].argmax(axis=1)

        always = replace(scorer, transfer=scorer.transfer and replace(scorer.transfer, sure=2))
        classes = it.classifier.labeller.class_set
        wanted = classes.wants_second_view(features[:, :768]) if classes.has_second_view else np.zeros(1)
        found = {
            "SigLIP 2": siglip(photos, it.classes),
            "`--fast`": Labelled(data, name, fast=True).plain,
            "**Default**": it.plain,
            "`--exact`": Labelled(data, name, exact=True).plain,
            "SigLIP 2 in int8": siglip(photos, it.classes, exact=False),
            "+ three wordings": language(kinds=0, bare=0),
            "+ specialist names bare": language(kinds=0),
            "+ kinds of broad names": language(),
            "+ transfer, for every photo": always(features)[1].argmax(axis=1),
        }
        return {row: per_class_accuracy(it.labels, labels) for row, labels in found.items()} | {
            "Photos that take the transfer, %": 100 * wanted.mean(),
            "Calibration error": calibration_error(it),
        }

    return by_set(data, measure)


def adapting(data):
    def measure(it, _):
        plain = per_class_accuracy(it.labels, it.plain)
        return {
            "SigLIP 2": per_class_accuracy(it.labels, siglip(it.photos.tolist(), it.classes)),
            "Names only": plain,
            "`--adapt`": per_class_accuracy(it.labels, it.predict(adapt=True)),
            **uneven_folders(it),
        }

    return by_set(data, measure)


def learning(data):
    def measure(it, _):
        rows = {}
        for shots, name in ((1, "1 example"), (4, "4 examples")):
            _, change, _, without = examples(it, shots)
            rows |= {f"{name} a class": change, f"{name} for half: the other half": without}
        return rows | nameless(it)

    return by_set(data, measure)


def rejecting(data):
    """A set's strangers are the photos of dishes, scanned pages and flowers, less its own."""
    strangers = {name: Collection(PhotoSet(data, name).photos.tolist()) for name in ("food", "documents", "flowers")}
    strangers["blank"] = Collection(blank_frames())

    def measure(it, name):
        half, plain, aurocs = it.classifier.with_classes(it.classes[::2]), cosines(it.photos.tolist(), it.classes), []
        for listed in half_lists(it):
            aurocs.append(roc_auc_score(listed[it.labels], plain[:, listed].max(axis=1)))
        refused = {key: 100 * np.mean([a.poor_fit for a in half.predict(photos)]) for key, photos in strangers.items()}
        return {
            "Listed or not, AUROC: SigLIP 2": np.mean(aurocs),
            **rejection(it),
            "`--reject` turns away other sets": np.mean([refused[key] for key in refused.keys() - {name, "blank"}]),
            "`--reject` turns away blank frames": refused["blank"],
        }

    return by_set(data, measure)


def tags(data):
    return library.tags(data, cosines)


def search(data):
    return by_set(data, lambda it, _: library.search(it, cosines))


def ten_animals(data):
    it, (folders, *_) = PhotoSet(data, "animals"), TEN_ANIMALS.values()
    groups = [it.photos[it.labels == it.classes.index(name)].tolist() for name in folders.split(",")]
    return [photo for group in groups for photo in group], np.repeat(np.arange(10), list(map(len, groups)))


def languages(data):
    photos, labels = ten_animals(data)
    lists = {language: names.split(",") for language, names in TEN_ANIMALS.items() if language != "folders"}
    rows = {
        "SigLIP 2": [per_class_accuracy(labels, siglip(photos, names)) for names in lists.values()],
        "**Default**": [per_class_accuracy(labels, answers(Classifier(names), photos)) for names in lists.values()],
    }
    return table(["ten animals", *lists], [[row, *figures] for row, figures in rows.items()])


def frames(data):
    """Half the animals, each at the left of a frame whose other parts are photos of country, forests and streets."""
    (photos, labels), scenes, names = ten_animals(data), PhotoSet(data, "scenes"), TEN_ANIMALS["English"].split(",")
    scenery = scenes.photos[np.isin(scenes.classes, ["open country", "forest", "street"])[scenes.labels]]
    random, rows = np.random.default_rng(0), []
    for parts in (3, 5):
        wide = []
        for photo in photos[::2]:
            wide.append(frame := Image.new("RGB", (parts * 400, 400)))
            for place, path in enumerate([photo, *random.choice(scenery, parts - 1)]):
                frame.paste(Image.open(path).convert("RGB").resize((400, 400)), (400 * place, 0))
        found = siglip(wide, names, exact=False), *(answers(Classifier(names, fast=it), wide) for it in (True, False))
        rows.append([f"{parts}:1", *(per_class_accuracy(labels[::2], it) for it in found)])
    return table(["frame", "SigLIP 2 in int8", "`--fast`", "**Default**"], rows)


def wordings(data):
    it, broad = PhotoSet(data, "imagenet"), Labelled(data, "broad")
    photos, classifier = Collection(it.photos.tolist()), broad.classifier
    rows = [
        [f"ImageNet, {case}", per_class_accuracy(it.labels, answers(classifier.with_classes(specs), photos))]
        for case, specs in imagenet_lists(it.classes).items()
    ]
    rows.append(["14 broad names", per_class_accuracy(broad.labels, broad.plain)])
    plain = siglip(broad.photos.tolist(), broad.classes)
    rows.append(["14 broad names, SigLIP 2", per_class_accuracy(broad.labels, plain)])
    for rest in ("other", "no {}"):
        right = []
        for label, name in enumerate(broad.classes):
            is_it = answers(classifier.with_classes([name, rest.format(name)]), broad.collection) == 0
            right.append(per_class_accuracy((broad.labels == label).astype(int), is_it))
        rows.append([f"each broad name against `{rest.format('NAME')}`", float(np.mean(right))])
    return table(["list", "top-1"], rows)


def no_list(data):
    """By WordNet, a label is right if a sense of it or of one of its wordings is, is above or is below the folder's."""
    it, wordnet, words = PhotoSet(data, "everyday"), load_wordnet(), load_vocabulary().words

    def senses(text):
        text = phrase(text).lower()
        return set(wordnet.senses(text)) or {sense for part in text.split()[:1] for sense in wordnet.senses(part)}

    def is_right(label, folder):
        own = [
            text for text, owner in zip(words.wordings, words.owners, strict=True) if owner == words.labels.index(label)
        ]
        ours = set(wordnet.senses(label)).union(*map(wordnet.senses, own))
        return any(a in wordnet.kinds(b) or b in wordnet.kinds(a) for a in ours for b in senses(folder))

    found = Classifier().predict(it.photos.tolist())
    pairs = Counter((it.classes[label], answer.label) for label, answer in zip(it.labels, found, strict=True))
    wrong = Counter({pair: count for pair, count in pairs.items() if not is_right(pair[1], pair[0])})
    rest = ", ".join(f"{folder} as {label} {count}" for (folder, label), count in wrong.most_common())
    return f"With no list, {100 - 100 * wrong.total() / len(found):.1f}% of everyday/ is right. The rest: {rest}."


def main():
    parts = {
        part.__name__: part
        for part in (names, languages, frames, wordings, no_list, adapting, learning, rejecting, tags, search)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    for name in args.only:
        print(parts[name](args.data), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
