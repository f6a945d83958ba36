"""The texts that stand for a class, and the names that stand for "everything else"."""

import re

from embeddings.names import identity

TEMPLATES = ("{}", "a photo of a {}.", "a photo of the {}.")  # the vocabulary's shipped vectors are built with these

_REST = """
    other, others, none, none of these, none of the above, neither, rest, the rest, else, something else,
    anything else, everything else, misc, misc., miscellaneous, unknown, unsorted, uncategorized, uncategorised,
    nothing, other things, other stuff, n/a,
    andere, anderes, sonstige, sonstiges, keine, keines, nichts, autre, autres, aucun, divers, rien, otro, otros, otra,
    otras, ninguno, nada, altro, altri, nessuno, niente, outro, outros, nenhum, overig, overige, anders, inne, övrigt,
    annat, diğer, другое, другие, прочее, остальное, ничего, інше,
    其他, 其它, 无, その他, なし, 기타, 없음, أخرى, अन्य
"""
_REST_KEYS = {identity(name) for name in _REST.split(",")}
_NEGATION = re.compile(
    r"(?:no|not|non|without|keine?|keinen|nicht|ohne|pas de|pas une?|sans|aucune?|sin|ningún|ninguna|senza|nessun|sem"
    r"|não|geen|zonder|bez|не|нет|без)[ -](?:an? )?(.+)|pas d'(.+)"
    r"|(?:没有|不是|无|非)(.+)|(.+?)(?:なし|以外| ?없음| ?아님)"
)
_OTHER = re.compile(r"(?:other|another|andere[rs]?|sonstige[rs]?|autres?|otr[oa]s?|altr[oaie]|outr[oa]s?|другие) (.+)")


def in_templates(name: str) -> list[str]:
    return [template.format(name) for template in TEMPLATES]


def means_the_rest(name: str) -> bool:
    return identity(name) in _REST_KEYS


def negated(name: str) -> str | None:
    """`animal` for `no animal`. Only the caller can tell whether that is a class, as it is not in `no entry sign`."""
    return match[match.lastindex or 0] if (match := _NEGATION.fullmatch(name)) else None


def without_other(name: str) -> str:
    """`birds` for `other birds`: a broad name already leaves to narrower ones what is theirs."""
    return match[1] if (match := _OTHER.fullmatch(name)) else name
