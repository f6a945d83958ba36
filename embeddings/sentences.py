"""all-MiniLM-L6-v2 on ONNX Runtime."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from zsl_common import hub, onnx
from zsl_common.files import built, reading_built

NAME = "minilm"
SIZE = 384
_MAX_TOKENS, _BATCH_TOKENS = 128, 1024
_UNKNOWN_TOKEN = 100


class SentenceEncoder:
    source = NAME
    fingerprint = "all-MiniLM-L6-v2"

    def __init__(self) -> None:
        self._folder = built(f"{self.fingerprint}-v1", _download)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        vectors = np.full((len(texts), SIZE), np.nan, np.float32)
        # Texts of one length run together, which needs no padding.
        by_length = defaultdict(list)
        for row, text in enumerate(texts):
            ids = self._tokenizer.encode(text).ids
            ids = [*ids[:-1][: _MAX_TOKENS - 1], ids[-1]]
            if any(map(str.isalnum, text)) and set(ids[1:-1]) - {_UNKNOWN_TOKEN}:
                by_length[len(ids)].append((row, ids))
        steps = {length: max(1, _BATCH_TOKENS // length) for length in by_length}
        batches = [it[start : start + steps[n]] for n, it in by_length.items() for start in range(0, len(it), steps[n])]
        session = self._session if batches else None

        def run(batch: list[tuple[int, list[int]]]) -> None:
            assert session
            tokens = np.array([ids for _, ids in batch], np.int64)
            feed = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": 0 * tokens}
            vectors[[row for row, _ in batch]] = session.run(None, feed)[0].mean(axis=1)

        with ThreadPoolExecutor(2) as pool:  # not the session's own threads, which a forked process would lack
            list(pool.map(run, batches))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def knows(self, word: str) -> bool:
        """Its vocabulary also has single letters of many scripts, which are no words."""
        ids = self._tokenizer.encode(word).ids[1:-1]
        return len(word) > 1 and len(ids) == 1 and ids != [_UNKNOWN_TOKEN]

    def close(self) -> None:
        vars(self).pop("_session", None)

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        with reading_built(self._folder):
            tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    @cached_property
    def _session(self) -> Any:
        with reading_built(self._folder):
            return onnx.session(self._folder / "model.onnx", threads=1, prepack=False)


def _download(folder: Path) -> None:
    shutil.copyfile(hub.fetch(hub.MINILM, "tokenizer.json"), folder / "tokenizer.json")
    onnx.session(hub.fetch(hub.MINILM, "onnx/model.onnx"), threads=1, prepack=False, save_as=folder / "model.onnx")
