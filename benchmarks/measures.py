"""What each group of constants is for, as a measure in points. See constants.py.

A measure takes a model's constants, and gives each of its cases' figures on the tuning part and on the held-out one.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from labelled import expected_error, renamed
from library import Tagged
from photo_sets import HELD_OUT, TUNING, PhotoSet, blank_frames
from sklearn.metrics import average_precision_score
from wording_cases import BROAD_NAMES, imagenet_lists

from embeddings.names import identity
from embeddings.senses import ClassSpec, SenseWeights, meanings
from embeddings.wordnet import Flag
from zsl_app import Collection, Features, Model, train_model
from zsl_app.datasets.readers import read_dataset
from zsl_app.glap.adaptation import Adaptation
from zsl_app.glap.algebra import softmax, unit
from zsl_app.models import trained
from zsl_app.models.imagenet import ImageNet
from zsl_app.models.kind import Options
from zsl_app.models.model import FAST_FILE
from zsl_app.models.vision_language import VisionLanguage

UNEVEN = {"3 classes present": 6, "5 photos": 20, "half the classes present": 1, "long-tailed": 1}  # draws


def halves(labels, right):
    """Per-class means over every other class, then over the rest."""
    present = np.bincount(labels) > 0
    means, odd = 100 * np.bincount(labels, right)[present] / np.bincount(labels)[present], np.flatnonzero(present) % 2
    return np.array([means[odd == half].mean() for half in (0, 1)])


def short_list(adaptation, labels, points, scores, random):
    """Labels, and whether adapting gets them right, for 8 to 20 photos of three listed classes."""
    listed = np.sort(random.choice(scores.shape[1], 3, replace=False))
    rows = random.permutation(np.flatnonzero(np.isin(labels, listed)))[: random.integers(8, 21)]
    if isinstance(adaptation, Adaptation):
        precision = np.broadcast_to(adaptation.folder.precision, scores.shape[1])[listed]
        pull = replace(adaptation.folder, precision=precision)
        adaptation = replace(adaptation, means=adaptation.means[listed], folder=pull, slack=adaptation.slack[listed])
    found = listed[adaptation.to_folder(points[rows], scores[rows][:, listed]).scores.argmax(axis=1)]
    return labels[rows], found == labels[rows]


class Learning:
    """Examples and adaptation, for any kind that can give its `class_sets`."""

    more_examples, uneven, short_lists = (), UNEVEN, 40

    def examples(self, constants):
        for name, photos, features, classes in self.class_sets(constants):
            (points, scores), random = classes.scorer(features), np.random.default_rng(0)
            for case, step in (("an example a class", 1), ("examples for half", 2), *self.more_examples):
                draws = []
                for _ in range(3):
                    chosen = (
                        random.permutation(photos.one_of_each(random))[::step]
                        if step
                        else np.ravel(photos.some_of_each(4, random))
                    )
                    learnt = classes.adaptation.from_examples(points[chosen], photos.labels[chosen], scores[chosen])
                    right = learnt.revise(points, scores).argmax(axis=1) == photos.labels
                    draws.append(halves(np.delete(photos.labels, chosen), np.delete(right, chosen)))
                yield f"{name}, {case}", np.mean(draws, axis=0)

    def folders(self, constants):
        for name, photos, features, classes in self.class_sets(constants):
            (points, scores), random = classes.scorer(features), np.random.default_rng(0)
            cases = {kind: [photos.uneven(kind, random) for _ in range(draws)] for kind, draws in self.uneven.items()}
            for case, masks in {"even": [slice(None)], **cases}.items():
                found = [
                    classes.adaptation.to_folder(points[rows], scores[rows]).scores.argmax(axis=1) for rows in masks
                ]
                labels = np.concatenate([photos.labels[rows] for rows in masks])
                yield f"{name}, {case}", halves(labels, np.concatenate(found) == labels)
            short = [
                short_list(classes.adaptation, photos.labels, points, scores, random) for _ in range(self.short_lists)
            ]
            yield f"{name}, a short list", halves(*np.concatenate(short, axis=1))


class ImageNetMeasures(Learning):
    def __init__(self, data):
        self.kind = ImageNet(Model.load(FAST_FILE), Options())
        encode = cache(self.kind.encoder.encode)
        self.kind.encoder.encode = lambda texts: encode(tuple(texts)).copy()
        self.sets = {name: PhotoSet(data, name) for name in ("everyday", "animals", "birds", "dogs", "broad")}
        self.features = {name: Features(fast=True).extract(it.photos.tolist())[1] for name, it in self.sets.items()}

    def build(self, constants, names):
        self.kind.model = replace(self.kind.model, constants=constants)
        return self.kind.classes([ClassSpec(name) for name in names])

    def class_sets(self, constants):
        for name, photos in self.sets.items():
            yield name, photos, self.features[name], self.build(constants, photos.classes)

    def names(self, constants):
        """Top-1 from the folders' names, and from the broad ones in phrases that WordNet lacks."""
        lists = [(name, name, it.classes) for name, it in self.sets.items()]
        lists.append(("phrases", "broad", [f"ordinary {name}" for name in self.sets["broad"].classes]))
        for case, name, names in lists:
            labels, scores = self.sets[name].labels, self.build(constants, names).scorer(self.features[name])[1]
            yield case, halves(labels, scores.argmax(axis=1) == labels)

    def senses(self, constants):
        """`names`, and the share that ImageNet-1k's ambiguous names give to their true sense, in lists of 20."""
        yield from self.names(constants)
        wordnet, weights = self.kind.wordnet, SenseWeights(**constants["senses"])
        senses = [it for it in np.flatnonzero(wordnet.flags & int(Flag.IMAGENET_1K)) if len(self._meanings(it)) > 1]
        cases = {
            "ambiguous names": lambda sense: ClassSpec(wordnet.label(sense)),
            "with a hint": lambda sense: ClassSpec(wordnet.label(sense), description=wordnet.texts(sense)[2]),
            "with a synonym": lambda sense: ClassSpec(wordnet.label(sense), self._synonyms(sense)),
        }
        for case, spec in cases.items():
            shares = []
            for group in np.array_split(senses, len(senses) // 20):
                found = meanings(self.kind.encoder, wordnet, list(map(spec, group)), self.kind.row_of >= 0, weights)
                shares += [meaning.senses.get(sense, 0) for sense, meaning in zip(group, found, strict=True)]
            yield case, halves(np.arange(len(shares)), shares)

    def vocabulary(self, constants):
        """How often the label with no list is the folder's name."""
        photos, classes = self.sets["everyday"], self.build(constants, [])
        best = classes.scorer(self.features["everyday"])[1].argmax(axis=1)
        pairs = zip(best, photos.labels, strict=True)
        yield (
            "everyday",
            halves(photos.labels, [identity(classes.labels[a]) == identity(photos.classes[b]) for a, b in pairs]),
        )

    def rejection(self, constants):
        """The share of right decisions, with half the classes listed."""
        for name, photos in self.sets.items():
            listed = np.random.default_rng(0).permutation(len(photos.classes)) < len(photos.classes) / 2
            classes, features = self.build(constants, np.compress(listed, photos.classes).tolist()), self.features[name]
            fits = classes.rejection.fits(features, classes.scorer(features)[1].max(axis=1))
            yield name, halves(photos.labels, fits == listed[photos.labels])

    def _meanings(self, sense):
        return self.kind.wordnet.senses(self.kind.wordnet.label(sense))

    def _synonyms(self, sense):
        wordnet = self.kind.wordnet
        places = np.flatnonzero(wordnet.arrays["word_senses"][:, 0] == sense)
        words = [wordnet._words[row] for row in wordnet.arrays["word_starts"].searchsorted(places, "right") - 1]
        return tuple(word for word in words if word != identity(wordnet.label(sense)))[:1]


class TrainedMeasures(Learning):
    """On the unseen classes of the standard splits, with `res_fc`."""

    def __init__(self, data, method):
        self.cases = []
        for name in ("birds", "animals"):
            model = train_model(data / name, extractor="res_fc", attributes=True, method=method)
            dataset, photos = read_dataset(data / name), PhotoSet(data, name)
            rows = np.isin(dataset.classes, model.targets)[dataset.labels]
            photos.classes = model.targets
            photos.labels = np.array([model.targets.index(dataset.classes[label]) for label in dataset.labels[rows]])
            features = Features("res_fc", fast=True).extract(np.compress(rows, dataset.photos).tolist())[1]
            self.cases.append(
                (name, photos, features, model, trained.class_set(model, list(map(ClassSpec, model.targets))))
            )

    def class_sets(self, constants):
        for name, photos, features, model, classes in self.cases:
            learning = trained.adaptation(replace(model, constants=constants), classes.scorer.means)
            yield name, photos, features, replace(classes, adaptation=learning)


class DefaultMeasures(Learning):
    """Here the tuning part is whole sets, so a case pairs a tuning set with a held-out one."""

    more_examples = (("four examples a class", None),)
    uneven, short_lists = UNEVEN | {"3 classes present": 2, "5 photos": 2}, 4  # each fit is slower

    def __init__(self, data):
        self.kind = VisionLanguage(Model.load(), Options())
        self.sets = {name: PhotoSet(data, name) for name in (*TUNING, *HELD_OUT, "broad", "imagenet")}
        self.features = {name: Collection(it.photos.tolist()).features for name, it in self.sets.items()}
        self._blanks = Collection(blank_frames()).features
        tagged = Tagged(data)
        self._tagged = tagged, Features("siglip2-regions", fast=True).extract(tagged.photos)[1]
        self.kind._imagenet.classes = cache_by_list(self.kind._imagenet.classes)

    def build(self, constants, names):
        self.kind.model = replace(self.kind.model, constants=constants)
        return self.kind.classes([name if isinstance(name, ClassSpec) else ClassSpec(name) for name in names])

    def class_sets(self, constants):
        for name in (*TUNING, *HELD_OUT):
            yield name, self.sets[name], self.features[name], self.build(constants, self.sets[name].classes)

    def examples(self, constants):
        return paired(super().examples(constants))

    def nameless(self, constants):
        """Top-1 of all classes, where some have a pet's name and four examples."""

        def case(name):
            photos = self.sets[name]
            names, _, chosen = renamed(photos, np.random.default_rng(0))
            classes, rows = self.build(constants, names), chosen.ravel()
            points, scores = classes.scorer(self.features[name])
            learnt = classes.adaptation.from_examples(points[rows], photos.labels[rows], scores[rows])
            right = learnt.revise(points, scores).argmax(axis=1) == photos.labels
            return name, halves(np.delete(photos.labels, rows), np.delete(right, rows))

        return paired(map(case, (*TUNING, *HELD_OUT)))

    def folders(self, constants):
        return paired(super().folders(constants))

    def names(self, constants):
        yield from paired((name, self._top1(name, classes)) for name, _, _, classes in self.class_sets(constants))
        yield "broad", self._top1("broad", self.build(constants, self.sets["broad"].classes))

    def wordings(self, constants):
        for case, specs in imagenet_lists(self.sets["imagenet"].classes).items():
            yield case, self._top1("imagenet", self.build(constants, specs))

    def calibration(self, constants):
        """Less the expected calibration error, in points."""

        def error(name, photos, features, classes):
            chances = softmax(classes.scorer(features)[1])
            return name, np.full(2, -100 * expected_error(chances.max(axis=1), chances.argmax(axis=1) == photos.labels))

        return paired(error(*case) for case in self.class_sets(constants))

    def rest(self, constants):
        """Top-1 with half the classes listed beside "other", which takes as many photos of other sets as they have."""

        def case(name):
            names, labels, features = self._half_listed(name)
            found = self.build(constants, [*names, "other"]).scorer(features)[1].argmax(axis=1)
            return name, np.full(2, 100 * np.mean(found == labels))

        return paired(map(case, (*TUNING, *HELD_OUT)))

    def foreign(self, constants):
        """Top-1 of a broad name in another language against "other", which has to leave it its kinds."""
        photos, features = self.sets["broad"], self.features["broad"]
        for name, translations in BROAD_NAMES.items():
            is_it, figures = photos.labels == photos.classes.index(name), []
            for word in translations:
                found = self.build(constants, [word, "other"]).scorer(features)[1].argmax(axis=1) == 0
                figures.append(50 * (found[is_it].mean() + 1 - found[~is_it].mean()))
            yield name, np.array([np.mean(figures[half::2]) for half in (0, 1)])

    def rejection(self, constants):
        """The share of right decisions on those photos, where losing a listed one counts double."""

        def case(name):
            names, labels, features = self._half_listed(name)
            classes, listed = self.build(constants, names), labels < len(names)
            fits = classes.rejection.fits(features, classes.scorer(features)[1].max(axis=1))
            return name, np.full(2, 100 * np.average(fits == listed, weights=1 + listed))

        return paired(map(case, (*TUNING, *HELD_OUT)))

    def tags(self, constants):
        self.kind.model = replace(self.kind.model, constants=constants)
        it, features = self._tagged
        chances = self.kind.tagger([ClassSpec(name) for name in it.classes], [])(features)
        figures = np.array([it.figures(chances, 0.5, slice(half, None, 2)) for half in (0, 1)])
        yield from zip(("mAP", "F1"), figures.T, strict=True)
        losses = np.log(np.where(it.truth, chances, 1 - chances) + 1e-4).sum(axis=1)
        yield "likelihood", np.array([losses[half::2].mean() for half in (0, 1)])

    def search(self, constants):
        def case(name):
            self.kind.model, photos = replace(self.kind.model, constants=constants), self.sets[name]
            points, labels = (
                unit(self.features[name][::2, :768]),
                range(0, len(photos.classes), 1 + len(photos.classes) // 20),
            )
            found = [
                (photos.labels[::2] == at, self.kind.query(ClassSpec(photos.classes[at]))(points)) for at in labels
            ]
            return name, np.full(2, 100 * np.mean([average_precision_score(*pair) for pair in found]))

        return paired(map(case, (*TUNING, *HELD_OUT)))

    def _top1(self, name, classes):
        labels = self.sets[name].labels
        return halves(labels, classes.scorer(self.features[name])[1].argmax(axis=1) == labels)

    def _half_listed(self, name):
        photos, random = self.sets[name], np.random.default_rng(0)
        rows = photos.labels % 2 == 0
        others = [it for it in (TUNING if name in TUNING else HELD_OUT) if it != name]
        strangers = np.vstack([random.choice(self.features[it], rows.sum() // len(others)) for it in others])
        strangers = np.vstack([strangers, self._blanks])
        labels = np.r_[photos.labels[rows] // 2, np.full(len(strangers), len(photos.classes[::2]))]
        return photos.classes[::2], labels, np.vstack([self.features[name][rows], strangers])


def paired(cases):
    """The first half of `cases` is of the tuning sets, and the second of the held-out ones."""
    cases = list(cases)
    for (name, tuning), (_, held_out) in zip(cases[: len(cases) // 2], cases[len(cases) // 2 :], strict=True):
        yield name, np.array([tuning.mean(), held_out.mean()])


def cache_by_list(build):
    cached = cache(build)
    return lambda specs: cached(tuple(specs))
