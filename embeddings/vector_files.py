"""Reading and training word vectors, through gensim."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import gensim
import numpy as np
import smart_open

from zsl_common.errors import ZslError
from zsl_common.files import StrPath, atomic, check_writable

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")


def read(path: Path) -> tuple[list[str], np.ndarray]:
    """Words and vectors of a word2vec (text or binary), GloVe or fastText file, compressed or not."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive, TemporaryDirectory() as folder:
            if len(members := archive.namelist()) != 1:
                raise ZslError(f"{path} holds {len(members)} files. Unpack it, and give the one that you want.")
            return read(Path(archive.extract(members[0], folder)))
    try:
        vectors = _load(str(path.absolute()))  # absolute, since gensim would fetch a path that looks like a URL
        words = [word for word in vectors.index_to_key if word is not None]  # gensim pads for repeated words
        if not words or vectors.vector_size < 2:
            raise ValueError("it holds no vectors")
    except Exception as error:  # gensim and each decompressor have their own errors
        raise ZslError(
            f"Cannot read {path} as word vectors ({str(error)[:100]}). Give a whole word2vec, GloVe or fastText file; "
            "gensim's .kv and .model files are pickles, so export those with save_word2vec_format."
        ) from error
    return words, vectors.vectors[: len(words)]


def _load(path: str) -> gensim.models.KeyedVectors:
    with smart_open.open(path, "rb") as file:
        first, second = file.readline(1 << 20), file.readline(1 << 20)
    if first.startswith(_FASTTEXT_MAGIC):
        return gensim.models.fasttext.load_facebook_vectors(path)
    if first.startswith(b"\x80"):
        raise ValueError("it is a pickle")
    header = first.split()
    has_header = len(header) == 2 and all(field.isdigit() for field in header)
    binary = has_header and not _is_text_row(second, int(header[1]))
    return gensim.models.KeyedVectors.load_word2vec_format(
        path, binary=binary, no_header=not has_header, unicode_errors="replace"
    )


def _is_text_row(line: bytes, size: int) -> bool:
    try:
        return len([float(field) for field in line.split()[1:]]) == size
    except ValueError:
        return False


class _Corpus:
    """Lower-cased sentences, one a line. gensim reads them once for each pass."""

    def __init__(self, path: Path) -> None:
        self._path = str(path.absolute())

    def __iter__(self) -> Iterator[list[str]]:
        longest = gensim.models.word2vec.MAX_WORDS_IN_BATCH  # gensim ignores the rest of a longer sentence
        with smart_open.open(self._path, encoding="utf-8-sig", errors="replace") as file:
            for line in file:
                yield from gensim.utils.chunkize_serial(gensim.utils.tokenize(line, lowercase=True), longest)


def train_vectors(
    corpus: StrPath,
    output: StrPath,
    *,
    kind: str = "skipgram",
    size: int = 300,
    window: int = 5,
    min_count: int = 5,
    epochs: int = 5,
) -> int:
    """Train skipgram or cbow vectors, save them in word2vec's binary format, and return the number of words."""
    import loky

    check_writable(output)
    if not Path(corpus).is_file():
        raise ZslError(f"There is no corpus file {corpus}. Give a text file with a sentence or a paragraph a line.")
    sentences = _Corpus(Path(corpus))
    model = gensim.models.Word2Vec(
        vector_size=size, window=window, min_count=min_count, sg=int(kind == "skipgram"), workers=loky.cpu_count()
    )
    model.build_vocab(sentences)
    if not len(model.wv):
        raise ZslError(f"No word occurs {min_count} times in {corpus}. Give more text, or lower --min-count.")
    model.train(sentences, total_examples=model.corpus_count, epochs=epochs)
    with atomic(output) as draft:
        model.wv.save_word2vec_format(str(draft), binary=True)
    return len(model.wv)
