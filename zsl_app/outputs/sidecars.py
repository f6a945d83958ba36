"""Labels as keywords in XMP sidecars. A photo itself is only ever read."""

import logging
from collections import Counter
from contextlib import suppress
from pathlib import Path

from extractors import photos
from extractors.folders import RAW_SUFFIXES
from zsl_app.api.decisions import Prediction
from zsl_app.outputs.sink import Request, Sink
from zsl_app.outputs.xmp import Packet
from zsl_common.errors import ZslError
from zsl_common.files import atomic

log = logging.getLogger("zsl")

_MAX_BYTES = 100 << 20


class Sidecars(Sink):
    """`photo.jpg.xmp` for digiKam, darktable and immich; for a RAW file also `photo.xmp`, which Lightroom reads."""

    is_file = False

    def __init__(self, destination: str | None, request: Request) -> None:
        super().__init__(destination, request)
        self._counts: Counter[str] = Counter()

    def add(self, prediction: Prediction) -> None:
        if prediction.error or not prediction.path:
            return
        # A keyword cannot show that it fits poorly, and would be found for ever after.
        keywords = [] if prediction.poor_fit else prediction.labels
        self._counts["given no keyword for a poor fit"] += bool(prediction.labels and not keywords)
        photo = Path(prediction.path)
        full, short = _existing(photo.with_name(f"{photo.name}.xmp")), _existing(photo.with_suffix(".xmp"))
        for sidecar in (full, short) if photo.suffix.lower() in RAW_SUFFIXES else (full,):
            try:
                self._write(sidecar, photo, short, keywords)
            except (ValueError, OSError) as error:
                reason = getattr(error, "strerror", None) or error
                log.warning("Left %s alone: %s.", sidecar, str(reason).rstrip("."))
                self._counts["left alone"] += 1
                self.failed = True

    def close(self) -> None:
        others = "".join(f", {count:,} {what}" for what, count in self._counts.items() if count and what != "written")
        log.info("Sidecars: %s written%s.", f"{self._counts['written']:,}", others)

    def _write(self, sidecar: Path, photo: Path, short: Path, keywords: list[str]) -> None:
        if not (keywords or sidecar.exists()):
            return
        # Programs prefer a sidecar to the photo's own keywords, and `photo.jpg.xmp` to `photo.xmp`, so a new one
        # starts from what it would hide.
        source = next((path for path in (sidecar, short) if path.exists()), None)
        packet = Packet(_read(source)) if source else _embedded(photo)
        if packet.label(keywords) or not sidecar.exists():
            with atomic(sidecar) as draft:
                draft.write_bytes(packet.data())
            self._counts["written"] += 1


def _existing(sidecar: Path) -> Path:
    return upper if not sidecar.exists() and (upper := sidecar.with_suffix(".XMP")).exists() else sidecar


def _read(sidecar: Path) -> bytes:
    if not sidecar.is_file() or sidecar.stat().st_size > _MAX_BYTES:
        raise ZslError("it is not a sidecar of up to 100 MiB")
    return sidecar.read_bytes()


def _embedded(photo: Path) -> Packet:
    with suppress(Exception):  # many photos have none, and each decoder has its own errors
        return Packet(photos.open_with_pillow(photos.read(photo)).info["xmp"]).keywords_only()
    return Packet()
