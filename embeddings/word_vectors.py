"""Word vectors, mapped into memory, and how a name finds its vector among them."""

import logging
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import xxhash

from zsl_common.errors import ZslError
from zsl_common.files import built, file_digest, reading_built
from zsl_common.tensors import map_array, save_arrays

log = logging.getLogger("zsl")

_GENSIM_DATA = "https://github.com/RaRe-Technologies/gensim-data/releases/download"
PUBLISHED = {
    "glove": f"{_GENSIM_DATA}/glove-wiki-gigaword-300/glove-wiki-gigaword-300.gz",
    "cbow": f"{_GENSIM_DATA}/fasttext-wiki-news-subwords-300/fasttext-wiki-news-subwords-300.gz",
    "skipgram": "https://dl.fbaipublicfiles.com/fasttext/vectors-wiki/wiki.en.vec",
}
# From gensim's catalogue. fastText publishes none.
CHECKSUMS = {"glove": "md5:29e9329ac2241937d55b852e8284e89b", "cbow": "md5:de2bb3a20c46ce65c9c131e1ad9a77af"}
_HASHED_UP_TO = 1 << 28  # bytes


class WordVectors:
    """A published set by name, or a file, converted on first use."""

    def __init__(self, source: str) -> None:
        if source.lower() in PUBLISHED:
            self.source = name = source.lower()
        else:
            path = Path(source).expanduser().absolute()
            if not path.is_file():
                raise ZslError(f"There is no vectors file {source}. Give a file, or minilm, {', '.join(PUBLISHED)}.")
            self.source, name = str(path), _file_identity(path)
        folder = built(f"vectors-{name}-v1", self._convert)
        with reading_built(folder):
            self.fingerprint = (folder / "fingerprint.txt").read_text()
        self._vectors, self._hashes, self._rows = (map_array(folder, array) for array in ("vectors", "hashes", "rows"))

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """The whole phrase if it has a vector, else the mean of the words that have one."""
        find = cache(self._find)
        vectors = np.full((len(texts), self._vectors.shape[1]), np.nan, np.float32)
        for place, text in enumerate(texts):
            words = re.findall(r"\w+", text.replace("'s ", " "))
            whole = find(*text.split()) or find(*words)
            if rows := whole or [row for word in words for row in find(word)]:
                found = self._vectors[rows]
                vectors[place] = (found / np.linalg.norm(found, axis=1, keepdims=True)).mean(axis=0)
        with np.errstate(invalid="ignore"):
            return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def knows(self, word: str) -> bool:
        return bool(self._find(word))

    def close(self) -> None:
        """The vectors are only mapped, so there is nothing to free."""

    def _find(self, *words: str) -> list[int]:
        """The row of the first spelling that is there, if any."""
        if not 0 < len(words) <= 6:
            return []
        for joint in ("_", "-", " ", "")[: 4 if len(words) > 1 else 1]:
            text = joint.join(words)
            # Lower case comes first, so that `Cardinal` and `cardinal` are one class.
            for spelling in (text.lower(), text.title(), text.capitalize(), text, text.upper()):
                key = np.uint64(word_hash(spelling))
                place = self._hashes.searchsorted(key)
                if place < len(self._hashes) and self._hashes[place] == key:
                    return [int(self._rows[place])]
        return []

    def _convert(self, folder: Path) -> None:
        from embeddings import vector_files
        from zsl_common.downloads import from_url

        download = None
        if url := PUBLISHED.get(self.source):
            download = from_url(
                url,
                folder / Path(url).name,
                "get that file elsewhere and pass --vectors FILE",
                CHECKSUMS.get(self.source),
            )
        log.info("Converting the %s vectors (once).", self.source)
        path = download or Path(self.source)
        words, vectors = vector_files.read(path)
        rows = np.flatnonzero(np.isfinite(vectors.sum(axis=1)) & vectors.any(axis=1))  # a zero vector is no vector
        hashes = np.fromiter((word_hash(words[row]) for row in rows), np.uint64, len(rows))
        order = hashes.argsort()
        save_arrays(folder, {"vectors": vectors, "hashes": hashes[order], "rows": rows[order]})
        (folder / "fingerprint.txt").write_text(file_digest(path).hex())
        if download:
            download.unlink()


def word_hash(word: str) -> int:
    return xxhash.xxh3_64_intdigest(word.encode(errors="replace"))


def _file_identity(path: Path) -> str:
    """A file's content; or, where reading it would take seconds, its change time, which no edit can keep."""
    status = path.stat()
    if status.st_size <= _HASHED_UP_TO:
        return file_digest(path).hex()
    return xxhash.xxh3_128_hexdigest(
        f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}".encode()
    )
