"""Class names as people and data sets write them."""

import itertools
import re
import unicodedata
from collections.abc import Iterable

from zsl_common.errors import ZslError, quoted


def phrase(name: str) -> str:
    """The words of a name: `001.Black_footed_Albatross` is `Black footed Albatross`."""
    words = re.sub(r"^(\d+\.(?=\D)|n\d{8}[-_ ])", "", name.strip().encode(errors="replace").decode())
    return " ".join(re.sub(r"[_+]", " ", words).replace("\u2019", "'").split())


def identity(name: str) -> str:
    """What two spellings of one class share, whatever their case, accents, numbering and word separators."""
    letters = unicodedata.normalize("NFKD", phrase(name).casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter) and letter not in " -'")


def check_distinct(names: Iterable[str], where: str) -> None:
    first: dict[str, str] = {}
    for name in names:
        if (key := identity(name)) in first:
            raise ZslError(f"{where} has a duplicate class: {quoted([first[key], name])}. Remove or rename one.")
        first[key] = name


def union(*lists: Iterable[str]) -> list[str]:
    """Each class once, in its first spelling."""
    first: dict[str, str] = {}
    for name in itertools.chain(*lists):
        first.setdefault(identity(name), name)
    return list(first.values())
