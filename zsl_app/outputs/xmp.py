"""Keywords in an XMP packet. It is edited as XML, so that all else in it stays as it was."""

from collections.abc import Iterable, Sequence

from lxml import etree

from zsl_common.safe_text import for_terminal

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "zsl": "urn:zsl:xmp:1/",
}
_FLAT, _OURS = "dc:subject", "zsl:Keywords"
_NESTED = {"lr:hierarchicalSubject": "|", "digiKam:TagsList": "/"}  # with what separates the levels of a keyword
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}"/></x:xmpmeta>'.encode()


class Packet:
    """Raises ValueError for anything that is not XMP, or whose keywords are not in lists."""

    def __init__(self, data: bytes = b"") -> None:
        try:
            parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
            self._tree = etree.fromstring(data.strip(b"\0") if data.strip() else _EMPTY, parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise ValueError(error.msg) from error
        if self._tree.docinfo.doctype or not (roots := self._tree.xpath("(//rdf:RDF)[1]", namespaces=_NAMESPACES)):
            raise ValueError("it is not XMP")
        self._rdf, self._has_declaration = roots[0], data.lstrip(b"\xef\xbb\xbf").startswith(b"<?xml ")
        for name in (_FLAT, *_NESTED, _OURS):
            if len(self._find(f"*/{name} | */@{name}")) != len(self._find(f"*/{name}/rdf:Bag | */{name}/rdf:Seq")):
                raise ValueError(f"its {name} is not a list")

    def keywords_only(self) -> "Packet":
        other = Packet()
        for name in (_FLAT, *_NESTED):
            other._add(name, self._items(name))
        return other

    def label(self, keywords: Sequence[str]) -> bool:
        """Put these in place of the keywords that zsl added before, and say whether that changed anything.

        One that the user has given already stays the user's.
        """
        wanted, before = list(dict.fromkeys(_xml_text(it) for it in keywords)), self._items(_OURS)
        theirs = {it for name in (_FLAT, *_NESTED) for it in self._items(name)} - set(before)
        ours = [it for it in wanted if it not in theirs]
        if set(ours) == set(before) and set(ours) <= set(self._items(_FLAT)):
            return False
        # immich and darktable read a nested list in place of the flat one, so a new one must lack nothing.
        if not any(map(self._items, _NESTED)):
            self._add(next(iter(_NESTED)), [it for it in self._items(_FLAT) if it not in before])
        lists = [name for name in _NESTED if self._items(name)] or list(_NESTED)[:1]
        for name in (_FLAT, _OURS, *lists):
            old, new = ([it.replace(_NESTED.get(name, " "), " ") for it in items] for items in (before, ours))
            for item in self._find(f"*/{name}/*/rdf:li"):
                if item.text in old and item.text not in new:
                    item.getparent().remove(item)
            self._add(name, new)
        return True

    def data(self) -> bytes:
        return etree.tostring(self._tree, encoding="utf-8", xml_declaration=self._has_declaration) + b"\n"

    def _find(self, path: str) -> list[etree._Element]:
        return self._rdf.xpath(path, namespaces=_NAMESPACES)

    def _items(self, name: str) -> list[str]:
        return [item.text for item in self._find(f"*/{name}/*/rdf:li") if item.text]

    def _add(self, name: str, items: Iterable[str]) -> None:
        if not (new := [item for item in items if item not in self._items(name)]):
            return
        if not self._find("rdf:Description"):
            _child(self._rdf, "rdf:Description").set(_qualified("rdf:about"), "")
        lists = self._find(f"*/{name}/*") or [_child(_child(self._find("rdf:Description")[0], name), "rdf:Bag")]
        for item in new:
            _child(lists[0], "rdf:li").text = item


def _qualified(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"


def _child(parent: etree._Element, name: str) -> etree._Element:
    prefix = name.partition(":")[0]
    return etree.SubElement(parent, _qualified(name), nsmap={prefix: _NAMESPACES[prefix]})


def _xml_text(text: str) -> str:
    return for_terminal(text).replace("\ufffe", "").replace("\uffff", "")
