import io
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from conftest import CAT, ROOT
from PIL import Image, ImageCms, ImageOps

from extractors import photos
from extractors.folders import Search, class_folders, find_photos

ORIGINAL = Image.open(CAT).convert("RGB")


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def difference(a, b):
    assert (a.mode, a.size) == ("RGB", b.size)
    return np.abs(np.asarray(a, float) - np.asarray(b.convert("RGB"))).mean()


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("RGB", "JPEG", {"progressive": True}),
        ("CMYK", "JPEG", {}),
        ("L", "JPEG", {}),
        ("RGBA", "PNG", {}),
        ("LA", "PNG", {}),
        ("P", "PNG", {}),
        ("1", "PNG", {}),
        ("RGB", "WEBP", {}),
        ("RGB", "TIFF", {"compression": "tiff_lzw"}),
        ("F", "TIFF", {}),
        ("RGB", "BMP", {}),
        ("P", "GIF", {}),
        ("RGB", "AVIF", {}),
    ],
)
def test_every_format_gives_the_same_picture(mode, kind, options):
    image = ORIGINAL.convert(mode)
    assert difference(photos.decode(saved(image, kind, **options)), image) < 4


def test_rotated_heic_is_turned_once():
    assert difference(photos.decode((ROOT / "tests/data/rotated_cat.heic").read_bytes()), ORIGINAL) < 4


def test_16_bit_grey_is_not_white():
    grey = ORIGINAL.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    assert difference(photos.decode(saved(deep, "PNG")), grey) < 1


def test_pixels_under_transparency_stay_hidden():
    image = ORIGINAL.copy()
    image.putalpha(0)
    assert np.asarray(photos.decode(saved(image, "PNG"))).min() == 255


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_matches_pillow(kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    data = saved(ORIGINAL.resize((90, 60)), kind, exif=exif)
    assert difference(photos.decode(data), ImageOps.exif_transpose(Image.open(io.BytesIO(data)))) == 0


def test_damaged_metadata_does_not_spoil_a_photo():
    data = saved(ORIGINAL, "JPEG", exif=b"Exif\0\0MM\0*\xff\xff\xff\xffjunk", icc_profile=b"junk")
    assert difference(photos.decode(data), ORIGINAL) < 4


def test_a_colour_profile_is_applied():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "swap".encode("utf-16-be"))
    red, _, blue = photos.decode(saved(Image.new("RGB", (8, 8), "red"), "PNG", icc_profile=swapped)).getpixel((0, 0))
    assert red < 10
    assert blue > 245


def test_a_200_megapixel_photo_is_decoded_small():
    assert photos.decode(saved(Image.new("L", (16320, 12240), 90), "JPEG"), 360).size == (510, 383)


def test_too_many_pixels_are_refused_from_the_header():
    data = bytearray(saved(Image.new("L", (1, 1)), "PNG"))
    data[16:24] = struct.pack(">II", 17000, 17000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(photos.UnreadableError, match="250 megapixels"):
        photos.decode(bytes(data))


@pytest.mark.parametrize(
    "data", [CAT.read_bytes()[:9000], b"%!PS-Adobe-3.0 EPSF-3.0\n", b"text", b"\0\0\0\x18ftypheic"]
)
def test_broken_files_are_unreadable(data):
    with pytest.raises(photos.UnreadableError):
        photos.decode(data, 360)


def test_folders_are_walked_in_order_once():
    wanted = ["p/a b/é.JPG", "p/b.heic", os.fsdecode(b"p/\xff.png")]
    for name in [*wanted, "p/._b.jpg", "p/.trash/c.jpg", "p/notes.txt"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    Path("p/a b/loop").symlink_to("..")
    Path("p/self").symlink_to("self")
    assert list(find_photos(["p", "p/a b"])) == wanted


def test_whatever_is_passed_over_is_counted_by_kind():
    skipped = ["p/a.MOV", "p/b.mp4", "p/c.pdf", "p/a.jpg.xmp", "p/@Recycle/d.jpg", "p/sent/.nomedia", "p/sent/e.jpg"]
    for name in [*skipped, "p/a.jpg", "p/f.CR3", "p/g.jxl", "p/._a.jpg"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    search = Search()
    assert list(search("p")) == ["p/a.jpg", "p/f.CR3", "p/g.jxl"]
    assert search.passed_over() == (
        "Passed over: 2 videos (.mov .mp4), 1 hidden file, 1 hidden or system folder, 1 sidecar (.xmp), "
        "1 other file (.pdf), 1 folder marked .nomedia."
    )
    assert list(find_photos(["p/sent"])) == ["p/sent/e.jpg"]
    assert class_folders(Path("p")) == {}


def test_a_drive_without_inodes_is_searched(monkeypatch):
    for name in ("p/a/1.jpg", "p/b/2.jpg"):
        Path(name).parent.mkdir(parents=True)
        Path(name).touch()
    real = os.stat
    monkeypatch.setattr(os, "stat", lambda *a, **k: os.stat_result((real(*a, **k)[0], 0, *real(*a, **k)[2:])))
    assert list(find_photos(["p"])) == ["p/a/1.jpg", "p/b/2.jpg"]
