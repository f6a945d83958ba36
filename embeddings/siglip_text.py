"""SigLIP 2's text tower on ONNX Runtime. Its vectors lie in one space with the `siglip2` extractor's features."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from zsl_common import hub, onnx
from zsl_common.files import built, reading_built
from zsl_common.tensors import map_array, save_arrays

log = logging.getLogger("zsl")

SIZE = 768
_NAME = f"siglip2-text-{hub.SIGLIP.revision[:12]}-v1"  # raise the version when `_build` writes something else
_TOKENS, _END, _PADDING = 64, 1, 0
_CHUNK = 64  # texts delivered together
_CALIBRATION = ("dog", "a photo of a red car on a street.", "ein haus am see", "山")


class SiglipText:
    name = _NAME  # of its built folder

    def __init__(self, *, exact: bool = False) -> None:
        self._precision = "float32" if exact else "int8"
        self.key = f"siglip2 text {self._precision} {_NAME}"  # everything but the text that decides a vector

    def encode(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        """Unit vectors, a few texts at a time. Each text runs alone, so that in int8 the others cannot change it."""
        import loky

        session = self._open(prepack=True) if len(texts) > _CHUNK else self._session
        table, tokenizer = map_array(self._folder, "tokens"), self._tokenizer

        def vector(text: str) -> np.ndarray:
            found = session.run(None, {"tokens": table[_ids(tokenizer, text)][None].astype(np.float32)})[0][0]
            return found / np.linalg.norm(found)

        with ThreadPoolExecutor(loky.cpu_count()) as pool:
            for start in range(0, len(texts), _CHUNK):
                yield np.stack(list(pool.map(vector, texts[start : start + _CHUNK])))

    def close(self) -> None:
        for name in ("_session", "_tokenizer"):
            vars(self).pop(name, None)

    @cached_property
    def _folder(self) -> Path:
        return built(_NAME, _build)

    @cached_property
    def _tokenizer(self) -> Any:
        folder = self._folder
        with reading_built(folder):
            return _load_tokenizer(folder)

    @cached_property
    def _session(self) -> Any:
        return self._open(prepack=False)

    def _open(self, *, prepack: bool) -> Any:
        folder = self._folder
        with reading_built(folder):
            return onnx.session(folder / f"{self._precision}.onnx", threads=1, prepack=prepack)


def _load_tokenizer(folder: Path) -> Any:
    from sentencepiece import SentencePieceProcessor

    return SentencePieceProcessor(model_proto=(folder / "tokenizer.model").read_bytes())


def _ids(tokenizer: Any, text: str) -> list[int]:
    """The last position is pooled and nothing is masked, so the padding has to be just as it was in training."""
    ids = [*tokenizer.encode(text.lower())[: _TOKENS - 1], _END]
    return ids + [_PADDING] * (_TOKENS - len(ids))


def _build(folder: Path) -> None:
    log.info("Preparing SigLIP 2's text network for this machine (once).")
    import torch
    from safetensors import safe_open

    from zsl_common import graphs, siglip

    checkpoint = hub.fetch(hub.SIGLIP, "model.safetensors")
    shutil.copyfile(hub.fetch(hub.SIGLIP, "tokenizer.model"), folder / "tokenizer.model")
    with safe_open(checkpoint, "pt") as file:  # the token table stays outside the graph, so only its used rows are read
        table = file.get_tensor("text_model.embeddings.token_embedding.weight").half()
    save_arrays(folder, {"tokens": table.numpy()})
    tokenizer, tower = _load_tokenizer(folder), siglip.load(siglip.TextTower, checkpoint)
    examples = table[torch.tensor([_ids(tokenizer, text) for text in _CALIBRATION])].float()
    graphs.export_float(tower, examples[:1], "tokens", folder)
    siglip.prepare_for_int8(tower, examples)
    graphs.export_int8(tower.requires_grad_(False), examples[:1], "tokens", folder, weight_bits=8)
