"""Files that are published at an address of their own. Only this and `hub` use the network."""

import hashlib
import logging
import shutil
import urllib.request
from http.client import HTTPException
from pathlib import Path

from tqdm import tqdm

from zsl_common.errors import ZslError

log = logging.getLogger("zsl")


def from_url(url: str, target: Path, remedy: str, checksum: str | None) -> Path:
    """Download with a progress bar on a terminal. `checksum` is `ALGORITHM:` and its first digits."""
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
    if checksum:
        algorithm, digits = checksum.split(":")
        with target.open("rb") as file:
            if not hashlib.file_digest(file, algorithm).hexdigest().startswith(digits):
                raise ZslError(f"{url} does not have its published checksum. Run again, or {remedy}.")
    return target
