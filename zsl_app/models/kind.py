"""What every kind of model does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from embeddings.senses import ClassSpec
from extractors.pipeline import Extractor, Quality
from zsl_app.glap.tags import Query, Tagger
from zsl_app.models.class_set import ClassSet
from zsl_app.models.model import Model
from zsl_common.errors import ZslError, quoted
from zsl_common.files import StrPath

_NO_TAGS = "Only the default model gives tags. Leave out --fast, --model, --extractor and --vectors."


@dataclass(frozen=True)
class Options:
    """What the user asks of a model. A kind refuses what it cannot do."""

    extractor: str | None = None
    vectors: str | None = None
    attributes: StrPath | None = None
    generalized: bool = False
    checkpoints: Mapping[str, StrPath] = field(default_factory=dict)
    device: str = "auto"
    quality: Quality = "fast"
    cache: bool = True
    progress: bool = False

    def open(self, extractor: str, checkpoints: Mapping[str, StrPath]) -> Extractor:
        return Extractor(extractor, checkpoints=checkpoints, device=self.device, quality=self.quality)


class Kind(ABC):
    """A model with its networks, which are loaded once for any number of class lists."""

    has_classes = False  # of its own, which a folder of examples does not replace
    reads_text = False  # it has `query` and `tagger`
    extractor: Extractor
    second: Extractor | None = None  # for the photos that a scorer of two views wants it for

    def __init__(self, model: Model, options: Options) -> None:
        self.model, self.options = model, options

    @property
    def all_views(self) -> Extractor:
        """Whatever any class list may need of a photo."""
        return self.extractor

    @abstractmethod
    def classes(self, specs: Sequence[ClassSpec] | None) -> ClassSet:
        """The listed classes, or else the model's own."""

    def own_classes_and(self, more: Sequence[ClassSpec]) -> ClassSet:
        raise ZslError(
            f"There are examples of {quoted(spec.name for spec in more)}, which the model lacks. Give a class list."
        )

    @property
    def regions(self) -> Extractor:
        """What `tagger` needs of a photo."""
        raise ZslError(_NO_TAGS)

    @property
    def with_regions(self) -> Extractor:
        return self.options.open(f"{self.all_views.name}+{self.regions.name}", self.options.checkpoints)

    def tagger(self, specs: Sequence[ClassSpec] | None, more: Sequence[ClassSpec]) -> Tagger:
        """For the listed classes, or else for the model's own and `more`."""
        raise ZslError(_NO_TAGS)

    def query(self, spec: ClassSpec) -> Query:
        raise ZslError("Only the default model searches by words. Leave out --fast and --model.")

    def check(self, specs: Sequence[ClassSpec], *, tags: bool = False) -> None:
        """Refuse what can be seen to be wrong without building the classes."""
        if tags and not self.reads_text:
            raise ZslError(_NO_TAGS)

    def close(self) -> None:
        """Free the networks. They are loaded again if they are needed."""
        for extractor in filter(None, [self.extractor, self.second]):
            extractor.close()

    def _refuse_trained_options(self) -> None:
        if self.options.attributes:
            raise ZslError(
                "Attribute rows need a model that was trained with attributes. Run `zsl train`, then give --model."
            )
        if self.options.generalized:
            raise ZslError("--generalized adds a trained model's seen classes. Give --model, or leave it out.")
