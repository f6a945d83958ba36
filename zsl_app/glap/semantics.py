"""Attributes, word vectors and text vectors as one unit vector a class."""

from collections.abc import Mapping, Sequence

import numpy as np

from zsl_app.glap.algebra import unit
from zsl_app.glap.reconstruction import ridge
from zsl_app.glap.settings import Settings
from zsl_common.errors import ZslError, quoted

Blocks = Mapping[str, np.ndarray]  # any of "attributes", "words" and "texts", each (classes, size); NaN is missing


def select(blocks: Blocks, rows: np.ndarray | slice) -> Blocks:
    return {name: block[rows] for name, block in blocks.items()}


def split(blocks: Blocks, seen: int) -> tuple[Blocks, Blocks]:
    return select(blocks, slice(seen)), select(blocks, slice(seen, None))


def check_transferable(seen: Blocks, unseen: Blocks, names: Sequence[object]) -> None:
    """The paper's Basic Property: nothing can be said of a class that is orthogonal to every seen one."""
    overlaps = [abs(unit(np.nan_to_num(unseen[name])) @ unit(np.nan_to_num(seen[name])).T) for name in seen]
    if alone := [name for name, most in zip(names, np.hstack(overlaps).max(axis=1), strict=True) if most < 1e-6]:
        raise ZslError(
            f"No transferability for {quoted(alone)}: no seen class shares any of its attributes. "
            "Add attributes that it shares with seen classes, or add photos of a similar class."
        )


def shares(blocks: Blocks, settings: Settings) -> dict[str, float]:
    """Each block's share of a class vector's squared length."""
    words = settings.word_share if blocks.keys() >= {"attributes", "words"} else float("words" in blocks)
    texts = settings.text_share * ("texts" in blocks)
    found = {"attributes": (1 - words) * (1 - texts), "words": words * (1 - texts), "texts": texts}
    return {name: share for name, share in found.items() if name in blocks}


def combine(seen: Blocks, unseen: Blocks, settings: Settings) -> list[np.ndarray]:
    """The parts of K_s above K_t: each block that has any weight, standardised on the seen classes."""
    count, weights = len(next(iter(seen.values()))), shares(seen, settings)
    blocks = {name: np.vstack([seen[name], unseen[name]], dtype=float) for name in weights}
    if "attributes" in blocks and settings.power != 1:
        blocks["attributes"] = np.sign(blocks["attributes"]) * abs(blocks["attributes"]) ** settings.power
    blocks = {name: _standardise(block, count) for name, block in blocks.items()}
    if "attributes" in blocks and len(blocks) > 1:
        attributes, names = blocks["attributes"], blocks.get("words", blocks.get("texts"))
        # A class that is known by name alone borrows the attributes of the classes that its name is built from.
        if names is not None and len(rows := count + np.flatnonzero(np.isnan(unseen["attributes"]).all(axis=1))):
            attributes[rows] = unit(ridge(names[:count], names[rows], 1.0) @ attributes[:count])
    return [blocks[name] * share**0.5 for name, share in weights.items() if share]


def _standardise(block: np.ndarray, seen: int) -> np.ndarray:
    known = (~np.isnan(block[:seen])).sum(axis=0).clip(min=1)
    centred = np.nan_to_num(block - np.nansum(block[:seen], axis=0) / known)
    spread = centred[:seen].std(axis=0)
    varies = spread > 1e-9 * spread.max()
    # The added typical spread keeps a rare attribute from being blown up; its cap keeps a column in grams from
    # outweighing those in yes and no.
    typical = min(spread.mean(), 2 * np.median(spread[varies])) if varies.any() else 1.0
    return unit(centred / (spread + typical))
