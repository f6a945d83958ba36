"""Reading and training word vectors, through gensim."""

import codecs
import itertools
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import gensim
import numpy as np
import smart_open

from zsl_common.destinations import claim
from zsl_common.errors import ZslError
from zsl_common.files import StrPath, atomic

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_MOST_COMPRESSED = 100  # numbers for each byte of a file
_KINDS = {"skipgram": 1, "sg": 1, "cbow": 0}


def read(path: Path) -> tuple[list[str], np.ndarray]:
    """Words and vectors of a word2vec (text or binary), GloVe or fastText file, compressed or not."""
    try:
        with TemporaryDirectory() as scratch:
            words, vectors = _load(_unzipped(path, scratch), scratch)
        if not words or vectors.shape[1] < 2:
            raise ValueError("it holds no vectors")
    except ZslError:
        raise
    except Exception as error:  # gensim and each decompressor have their own errors
        raise ZslError(
            f"Cannot read {path} as word vectors ({str(error)[:100]}). Give a whole word2vec, GloVe or fastText file; "
            "gensim's .kv and .model files are pickles, so export those with save_word2vec_format."
        ) from error
    return words, vectors


def _unzipped(path: Path, scratch: str) -> str:
    """An absolute path, since gensim would fetch one that looks like a URL."""
    if not (path.suffix.lower() == ".zip" and zipfile.is_zipfile(path)):
        return str(path.absolute())
    with zipfile.ZipFile(path) as archive:
        if len(members := archive.namelist()) != 1:
            raise ZslError(f"{path} holds {len(members)} files. Unpack it, and give the one that you want.")
        return archive.extract(members[0], scratch)


def _load(path: str, scratch: str) -> tuple[list[str], np.ndarray]:
    with smart_open.open(path, "rb") as file:
        first, second = file.readline(1 << 20).removeprefix(codecs.BOM_UTF8), file.readline(1 << 20)
        if first.startswith(b"\x80"):
            raise ValueError("it is a pickle")
        header = first.split()
        count, size = map(int, header) if len(header) == 2 and all(map(bytes.isdigit, header)) else (None, None)
        if first.startswith(_FASTTEXT_MAGIC):
            if Path(path).suffix in smart_open.compression.get_supported_extensions():  # gensim misreads these
                with Path(path := str(Path(scratch, "unpacked"))).open("wb") as unpacked:
                    unpacked.write(first + second)
                    shutil.copyfileobj(file, unpacked)
            keyed = gensim.models.fasttext.load_facebook_vectors(path)
        elif count is None or size is None:
            return _text_rows(itertools.chain([first, second], file), len(header) - 1, None)
        elif _is_text_row(second, size):
            return _text_rows(itertools.chain([second], file), size, count)
        elif count * max(size, 1) > _MOST_COMPRESSED * Path(path).stat().st_size:
            raise ValueError("its header states more than it can hold")
        else:
            keyed = gensim.models.KeyedVectors.load_word2vec_format(path, binary=True, unicode_errors="replace")
    words = [word for word in keyed.index_to_key if word is not None]  # gensim pads for repeated words
    return words, keyed.vectors[: len(words)]


def _text_rows(lines: Iterable[bytes], size: int, count: int | None) -> tuple[list[str], np.ndarray]:
    """Split from the right: a token may hold spaces, as some of GloVe's do, which gensim cannot read."""
    words: list[str] = []
    values = bytearray()
    for line in filter(bytes.strip, lines):
        word, *numbers = line.rsplit(None, size)
        if len(numbers) != size:
            raise ValueError(f"row {len(words) + 1} has {len(numbers)} numbers, not {size}")
        words.append(word.decode(errors="replace"))
        values += np.array(numbers, np.float32).data
    if count not in {None, len(words)}:
        raise ValueError(f"it has {len(words)} of the {count} rows that it states")
    return words, np.frombuffer(values, np.float32).reshape(len(words), size)


def _is_text_row(line: bytes, size: int) -> bool:
    try:
        return len([float(field) for field in line.rsplit(None, size)[1:]]) == size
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
    force: bool = False,
) -> int:
    """Train skipgram or cbow vectors, save them in word2vec's binary format, and return the number of words."""
    import loky

    if (is_skipgram := _KINDS.get(re.sub(r"[\W_]", "", kind.lower()))) is None:
        raise ZslError(f"There is no kind of vectors called {kind!r}. Choose skipgram or cbow.")
    # word2vec's format has no place for a mark, so our own file cannot be told from a published one.
    claim(output, lambda _: False, force=force, inputs=[corpus])
    if not Path(corpus).is_file():
        raise ZslError(f"There is no corpus file {corpus}. Give a text file with a sentence or a paragraph a line.")
    sentences = _Corpus(Path(corpus))
    model = gensim.models.Word2Vec(
        vector_size=size, window=window, min_count=min_count, sg=is_skipgram, workers=loky.cpu_count()
    )
    model.build_vocab(sentences)
    if not len(model.wv):
        raise ZslError(f"No word occurs {min_count} times in {corpus}. Give more text, or lower --min-count.")
    model.train(sentences, total_examples=model.corpus_count, epochs=epochs)
    with atomic(output) as draft:
        model.wv.save_word2vec_format(str(draft), binary=True)
    return len(model.wv)
