"""Models on Hugging Face. The network is used only for a file that is not on the machine yet."""

import logging
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from zsl_common.errors import ZslError

log = logging.getLogger("zsl")


@dataclass(frozen=True)
class Repository:
    name: str
    revision: str = "main"
    megabytes: Mapping[str, int] = field(default_factory=dict)  # of the files that are used


SIGLIP = Repository(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    {"model.safetensors": 1501, "tokenizer.model": 4},
)
MINILM = Repository(  # the ONNX export of sentence-transformers/all-MiniLM-L6-v2
    "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9", {"onnx/model.onnx": 90, "tokenizer.json": 1}
)
CONVNEXT = Repository(
    "timm/convnext_tiny.fb_in22k", "342f2588bb2ea79d793d0712c9be16ec6ae0149a", {"model.safetensors": 178}
)
_PINNED = (
    CONVNEXT,
    Repository("timm/vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f", {"model.safetensors": 553}),
    Repository("timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef", {"model.safetensors": 102}),
)


def named(name: str) -> Repository:
    """At the revision that zsl was measured with, if there is one."""
    return next((repository for repository in _PINNED if repository.name == name), Repository(name))


def missing_megabytes(*repositories: Repository) -> int:
    return sum(size for it in repositories for filename, size in it.megabytes.items() if not _local(it, filename))


def fetch(repository: Repository, filename: str) -> Path:
    from huggingface_hub import errors, get_session, hf_hub_download, hf_hub_url, utils

    if local := _local(repository, filename):
        return local
    name, revision, size = repository.name, repository.revision, repository.megabytes.get(filename)
    log.info("Downloading %s of %s (%sonce).", filename, name, f"{size:,} MB, " if size else "")
    utils.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        utils.disable_progress_bars()
    try:
        # This fails at once, where the download would retry.
        get_session().head(hf_hub_url(name, filename, revision=revision), timeout=20)
        return Path(hf_hub_download(name, filename, revision=revision))
    except Exception as error:  # the hub raises its HTTP client's errors as well as its own
        answer = error if isinstance(error, errors.HfHubHTTPError) else error.__cause__
        if isinstance(answer, errors.HfHubHTTPError) and (status := answer.response.status_code) in {401, 403, 404}:
            raise ZslError(
                f"huggingface.co does not serve {filename} of {name} (status {status}). Choose another model, or give "
                "its weights with --checkpoint."
            ) from error
        raise ZslError(
            f"Could not download {filename} of {name} from huggingface.co ({type(error).__name__}). A model needs the "
            "network once: check the connection and run again, or copy the Hugging Face cache from another machine."
        ) from error


def _local(repository: Repository, filename: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository.name, filename, revision=repository.revision)
    return Path(found) if isinstance(found, str) else None
