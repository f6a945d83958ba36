"""Where files live, and how they are written so that nobody sees half of one."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

from zsl_common.errors import ZslError

StrPath = str | os.PathLike[str]

WEIGHTS = Path(__file__).resolve().parent.parent / "weights"


def cache_dir() -> Path:
    """The folder for everything that can be computed again."""
    if chosen := os.environ.get("ZSL_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("zsl", appauthor=False)


def file_digest(path: StrPath, head: bytearray | None = None) -> bytes:
    """A 128-bit hash of a file's content, read in constant memory. `head` is filled with its first bytes."""
    digest = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs as much as hashing a small photo)
        block = file.read(1 << 18)
        if head:
            head[:] = block[: len(head)]
        while block:
            digest.update(block)
            block = file.read(1 << 18)
    return digest.digest()


def file_system(path: StrPath) -> Any:
    """psutil's record of the mount that holds it, or None."""
    import psutil

    place = Path(path).resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if place.is_relative_to(mount.mountpoint)]
    return max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def is_stream(path: StrPath) -> bool:
    """A pipe, a device, or an open descriptor such as /dev/stdout, even where a shell has pointed that at a file."""
    place = Path(path)
    if not place.exists():
        return False
    while not (
        is_descriptor := place.parent.resolve().match("/proc/*/fd") or place.parent.resolve() == Path("/dev/fd")
    ):
        if not place.is_symlink():
            break
        place = place.parent / place.readlink()
    return is_descriptor or not (place.is_file() or place.is_dir())


def check_writable(path: StrPath) -> None:
    """Refuse an output path before the work that would fill it, not after."""
    target = Path(path)
    if target.is_dir():
        raise ZslError(f"{path} is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise ZslError(f"Cannot write {path}: the folder {target.parent} does not exist. Create it first.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise ZslError(f"Cannot write {path}: permission denied. Choose another place.")


@contextmanager
def atomic(path: StrPath) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path`, or is appended to a stream, only if the block succeeds."""
    check_writable(path)
    if is_stream(path):
        with tempfile.TemporaryDirectory() as folder:
            yield (draft := Path(folder, Path(path).name))
            with draft.open("rb") as source, Path(path).open("ab") as stream:
                shutil.copyfileobj(source, stream)
        return
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".zsl-") as folder:
        draft = Path(folder, target.name)
        yield draft
        flush(draft)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def is_built(name: str) -> bool:
    return (cache_dir() / "built" / name).is_dir()


def built(name: str, build: Callable[[Path], None]) -> Path:
    """The cache folder `name`, which `build` fills the first time.

    It appears whole or not at all, and of two processes one builds while the other waits.
    """
    target = cache_dir() / "built" / name
    if target.is_dir():
        return target
    from filelock import FileLock

    try:
        cache_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        target.parent.mkdir(mode=0o700, exist_ok=True)
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError:  # a read-only cache costs time, not the job
        target = Path(_scratch().name, name)
    with FileLock(f"{target}.lock"):
        if not target.is_dir():
            draft = Path(f"{target}.partial")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                build(draft)
                for file in draft.iterdir():
                    flush(file)
                draft.rename(target)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return target


@contextmanager
def reading_built(folder: Path) -> Iterator[None]:
    """Turn any failure to read a built folder into its remedy."""
    try:
        yield
    except Exception as error:
        raise ZslError(f"{folder} is damaged ({error}). Delete that folder and it will be built again.") from error


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="zsl-")
