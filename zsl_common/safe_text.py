"""Users' text made harmless for wherever it is going."""

import re
import unicodedata
from urllib.parse import quote, unquote

import xxhash

REJECTED_FOLDER, POOR_FIT_FOLDER = "_none of these", "_poor fit"

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_LATEX = {it: f"\\{it}" for it in "&%$#_{}"} | {
    it: f"{{{it}}}" for it in "[*"
}  # the last two would extend a line's end
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NOT_IN_NAMES = re.compile(
    rf'{_CONTROLS.pattern}|[/\\:*?"<>|%]|^[._ @$#]|[. ]$|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$)).'
)


def for_terminal(text: str) -> str:
    """Control codes and bytes that are not UTF-8, spelled out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1].replace("\\udc", "\\x"), text)


def terminal_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def for_spreadsheet(text: str) -> str:
    """With an apostrophe before anything that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_spreadsheet(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def for_latex(text: str) -> str:
    """With every character that LaTeX would act on spelled out."""
    return "".join(_LATEX.get(letter, letter) for letter in for_terminal(text))


def folder_name(label: str) -> str:
    """One visible folder, on any system. Characters that cannot be used are percent-encoded, so labels stay apart."""

    def encode(match: re.Match[str]) -> str:
        return f"%{ord(match[0]):02X}" if match[0].isascii() else quote(match[0], errors="surrogateescape")

    name = _NOT_IN_NAMES.sub(encode, label).encode()
    if len(name) > 200:
        return f"{name[:180].decode(errors='ignore')}-{xxhash.xxh32_hexdigest(name)}"
    return name.decode()


def label_of_folder(name: str) -> str:
    """The label that `folder_name` encoded; or the name itself, if it is a user's own such as `100%cotton`."""
    label = unquote(name, errors="surrogateescape")
    return label if folder_name(label) == name else name


def path_for_spreadsheet(path: str) -> str:
    """Still the same file."""
    return path if for_spreadsheet(path) == path else f"./{path}"
