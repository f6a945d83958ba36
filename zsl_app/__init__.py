"""Sort photos into classes that have no training photos. See docs/api.md."""

import importlib
from typing import TYPE_CHECKING, Any

import zsl_common  # noqa: F401 (switches telemetry off before anything else loads)

if TYPE_CHECKING:
    from embeddings.senses import ClassSpec
    from embeddings.vector_files import train_vectors
    from zsl_app.api.classifier import Classifier
    from zsl_app.api.collection import Collection
    from zsl_app.api.decisions import Prediction
    from zsl_app.api.evaluation import evaluate_model
    from zsl_app.api.features import Features
    from zsl_app.api.scorecard import Scorecard
    from zsl_app.api.search import search_photos
    from zsl_app.api.training import train_model
    from zsl_app.api.updating import update_model
    from zsl_app.glap.estimator import GLaP
    from zsl_app.models.model import Model
    from zsl_common.errors import ZslError

__version__ = "0.1.0"
__all__ = [
    "ClassSpec",
    "Classifier",
    "Collection",
    "Features",
    "GLaP",
    "Model",
    "Prediction",
    "Scorecard",
    "ZslError",
    "evaluate_model",
    "search_photos",
    "train_model",
    "train_vectors",
    "update_model",
]

_HOMES = {
    "ClassSpec": "embeddings.senses",
    "Classifier": "zsl_app.api.classifier",
    "Collection": "zsl_app.api.collection",
    "Features": "zsl_app.api.features",
    "GLaP": "zsl_app.glap.estimator",
    "Model": "zsl_app.models.model",
    "Prediction": "zsl_app.api.decisions",
    "Scorecard": "zsl_app.api.scorecard",
    "ZslError": "zsl_common.errors",
    "evaluate_model": "zsl_app.api.evaluation",
    "search_photos": "zsl_app.api.search",
    "train_model": "zsl_app.api.training",
    "train_vectors": "embeddings.vector_files",
    "update_model": "zsl_app.api.updating",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` loads no numerical library."""
    if name not in _HOMES:
        raise AttributeError(f"module 'zsl_app' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
