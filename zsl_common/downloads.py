"""Files that are published at an address of their own. Only this and `hub` use the network."""

import logging
import shutil
import urllib.request
from http.client import HTTPException
from pathlib import Path

from tqdm import tqdm

from zsl_common.errors import ZslError

log = logging.getLogger("zsl")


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
