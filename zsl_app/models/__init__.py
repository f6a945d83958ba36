"""The kinds of model. Each is one module, which is imported only when a model of its kind is used."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zsl_app.models.kind import Kind

KINDS = {
    "vision_language": "zsl_app.models.vision_language:VisionLanguage",
    "imagenet": "zsl_app.models.imagenet:ImageNet",
    "trained": "zsl_app.models.trained:Trained",
}


def find(kind: str) -> "type[Kind]":
    return pkgutil.resolve_name(KINDS[kind])
