"""Attributes and word vectors as one unit vector a class."""

from collections.abc import Mapping, Sequence

import numpy as np

from zsl_app.glap.algebra import unit
from zsl_app.glap.reconstruction import ridge
from zsl_common.errors import ZslError, quoted

Blocks = Mapping[str, np.ndarray]  # "attributes", "words" or both, each (classes, size); NaN marks a missing value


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


def combine(seen: Blocks, unseen: Blocks, word_share: float) -> tuple[np.ndarray, np.ndarray]:
    """K_s and K_t: each block standardised on the seen classes, then weighted."""
    count = len(next(iter(seen.values())))
    blocks = {name: _standardise(np.vstack([seen[name], unseen[name]], dtype=float), count) for name in sorted(seen)}
    if len(blocks) == 2:
        attributes, words = blocks["attributes"], blocks["words"]
        # A class that is known by name alone borrows the attributes of the classes that its name is built from.
        if len(rows := count + np.flatnonzero(np.isnan(unseen["attributes"]).all(axis=1))):
            attributes[rows] = unit(ridge(words[:count], words[rows], 1.0) @ attributes[:count])
        blocks = {"attributes": attributes * (1 - word_share) ** 0.5, "words": words * word_share**0.5}
    vectors = np.hstack(list(blocks.values()))
    return vectors[:count], vectors[count:]


def _standardise(block: np.ndarray, seen: int) -> np.ndarray:
    known = (~np.isnan(block[:seen])).sum(axis=0).clip(min=1)
    centred = np.nan_to_num(block - np.nansum(block[:seen], axis=0) / known)
    spread = centred[:seen].std(axis=0)
    varies = spread > 1e-9 * spread.max()
    # The added typical spread keeps a rare attribute from being blown up; its cap keeps a column in grams from
    # outweighing those in yes and no.
    typical = min(spread.mean(), 2 * np.median(spread[varies])) if varies.any() else 1.0
    return unit(centred / (spread + typical))
