"""The only code that uses the network, and only for a file that is not on the machine yet."""

import logging
import shutil
import sys
import urllib.request
from http.client import HTTPException
from pathlib import Path

from tqdm import tqdm

from zsl_common.errors import ZslError

log = logging.getLogger("zsl")


def from_hub(repo: str, filename: str) -> Path:
    """A file of a Hugging Face model, from the hub's own cache if it is there."""
    from huggingface_hub import get_session, hf_hub_download, hf_hub_url, try_to_load_from_cache, utils

    if isinstance(local := try_to_load_from_cache(repo, filename), str):
        return Path(local)
    log.info("Downloading %s of %s (once).", filename, repo)
    utils.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        utils.disable_progress_bars()
    try:
        get_session().head(hf_hub_url(repo, filename), timeout=20)  # fails at once, where the download would retry
        return Path(hf_hub_download(repo, filename))
    except Exception as error:  # the hub raises its HTTP client's errors as well as its own
        raise ZslError(
            f"Could not download {filename} of {repo} from huggingface.co ({type(error).__name__}). A model needs the "
            "network once: check the connection and run again, or copy the Hugging Face cache from another machine."
        ) from error


def from_url(url: str, target: Path, remedy: str) -> Path:
    """Download `url` to `target`, with a progress bar on a terminal."""
    log.info("Downloading %s (once).", url)
    try:
        with urllib.request.urlopen(url, timeout=60) as response, target.open("wb") as file:
            size = response.length
            with tqdm.wrapattr(response, "read", total=size, disable=None, leave=False) as source:
                shutil.copyfileobj(source, file, 1 << 20)
            if size is not None and file.tell() != size:
                raise OSError(f"the connection closed after {file.tell()} of {size} bytes")
    except (OSError, HTTPException) as error:
        raise ZslError(f"Could not download {url} ({error}). Check the connection, or {remedy}.") from error
    return target
