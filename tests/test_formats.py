"""Deep, HDR, RAW and JPEG XL files, each made here from the cat."""

import io
import struct
from contextlib import closing
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from conftest import CAT, SMALL, predict
from PIL import Image, PngImagePlugin
from test_photos import ORIGINAL, difference, saved

from extractors import photos
from extractors.feature_cache import FeatureCache
from zsl_app import Features
from zsl_common.files import file_digest

PIXELS, GREY = np.asarray(ORIGINAL), np.asarray(ORIGINAL.convert("L"))
LINEAR = ((PIXELS / 255 + 0.055) / 1.055) ** 2.4


def tiff(levels, **options):
    tifffile.imwrite(file := io.BytesIO(), levels, **options)
    return file.getvalue()


def grey(white, dtype=np.uint16):
    return (GREY * (white / 255)).astype(dtype)


def hot_pixel():
    levels = grey(1, np.float32)
    levels[5, 5], levels[6, 6] = 60_000, np.nan
    return levels


def planar():
    return tiff(np.moveaxis(PIXELS.astype(np.uint16) * 257, 2, 0), photometric="rgb", planarconfig="separate")


def dng(orientation=1, preview=(32, 24)):
    """A Bayer mosaic under a first page that is only a preview."""
    mosaic = LINEAR[:300, :450, 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = LINEAR[:300:2, :450:2, 0], LINEAR[1:300:2, 1:450:2, 2]
    matrix = [3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.204, 1.057]
    tags = [
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50721, "2i", 9, [number for value in matrix for number in (round(value * 10_000), 10_000)]),
        (50728, "2I", 3, (1, 1) * 3),
    ]
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(np.asarray(ORIGINAL.resize(preview)), photometric="rgb", subfiletype=1, subifds=1, extratags=tags)
        pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "H", 1, 4095)]
        writer.write((4095 * mosaic).astype(np.uint16), photometric="cfa", extratags=pattern)
    return file.getvalue()


def hdr_avif(transfer):
    wide = LINEAR @ np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]).T
    if transfer == 16:
        power = (wide * 203 / 10_000) ** (2610 / 16384)
        signal = ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    else:
        light = (wide * 0.265).clip(min=1e-9)
        signal = np.where(light <= 1 / 12, (3 * light) ** 0.5, 0.17883 * np.log(abs(12 * light - 0.28467)) + 0.55991)
    data = saved(Image.fromarray((255 * signal).round().astype(np.uint8)), "AVIF", quality=95)
    start = data.index(b"nclx") + 4
    return data[:start] + struct.pack(">HH", 9, transfer) + data[start + 4 :]


def cropped_avif():
    """The cat is the left of a wider frame. A clean aperture takes the place of a colour profile of the same length."""
    frame = Image.new("RGB", (ORIGINAL.width + 300, ORIGINAL.height), "blue")
    frame.paste(ORIGINAL)
    data = saved(frame, "AVIF", quality=90, icc_profile=b"p" * 28)
    start = data.index(b"ipma") + 15  # the links to the image's properties; a crop has to be marked essential
    place = (
        sum(
            data.index(kind) < data.index(b"colrprof")
            for kind in (b"ispe", b"pixi", b"av1C", b"colrnclx")
            if kind in data
        )
        + 1
    )
    start = data.index(bytes([place]), start)
    data = data[:start] + bytes([place | 0x80]) + data[start + 1 :]
    return data.replace(
        b"colrprof" + b"p" * 28, b"clap" + struct.pack(">8i", ORIGINAL.width, 1, ORIGINAL.height, 1, -150, 1, 0, 1)
    )


def wordy_png():
    (info := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", "edit step " * 400_000, zip=True)
    return saved(ORIGINAL, "PNG", pnginfo=info)


def burst():
    frames = pillow_heif.from_pillow(ORIGINAL)
    frames.add_from_pillow(ORIGINAL.rotate(180))
    frames.save(file := io.BytesIO(), quality=80)
    return file.getvalue()


COLOUR = {
    "planar.tif": planar,
    "deep.tif": lambda: tiff(PIXELS.astype(np.uint16) * 257, photometric="rgb", compression="lzw"),
    "float.tif": lambda: tiff(PIXELS / np.float32(255), photometric="rgb", compression="zlib"),
    "turned.tif": lambda: tiff(np.rot90(PIXELS) * np.uint16(257), photometric="rgb", extratags=[(274, "H", 1, 6)]),
    "bare.jxl": lambda: imagecodecs.jpegxl_encode(PIXELS, level=95),
    "boxed.jxl": lambda: imagecodecs.jpegxl_encode(PIXELS * np.uint16(257), usecontainer=True),
    "from jpeg.jxl": lambda: imagecodecs.jpegxl_encode_jpeg(CAT.read_bytes()),
    "pq.avif": lambda: hdr_avif(16),
    "hlg.avif": lambda: hdr_avif(18),
    "cropped.avif": cropped_avif,
    "wordy.png": wordy_png,
    "no end.jpg": lambda: saved(ORIGINAL, "JPEG", quality=90)[:-2],
    "no end, progressive.jpg": lambda: saved(ORIGINAL, "JPEG", quality=90, progressive=True)[:-2],
    "burst.heic": burst,
}
SHADES = {
    "hot.tif": lambda: tiff(hot_pixel()),
    "10.tif": lambda: tiff(grey(1023)),
    "12.tif": lambda: tiff(grey(4095)),
    "14.png": lambda: saved(Image.fromarray(grey(16383)), "PNG"),
    "16.png": lambda: saved(Image.fromarray(grey(65535)), "PNG"),
}


@pytest.mark.parametrize("name", [*COLOUR, *SHADES])
def test_each_gives_the_same_picture(name):
    expected = ORIGINAL if name in COLOUR else Image.fromarray(GREY)
    assert difference(photos.decode((COLOUR | SHADES)[name]()), expected) < 4


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_that_is_really_cut_short_stays_an_error(options):
    data = saved(ORIGINAL, "JPEG", **options)
    for cut in (
        len(data) // 2,
        len(data) - 40,
        *([data.rindex(b"\xff\xd3")] if "restart_marker_rows" in options else []),
    ):
        with pytest.raises(photos.UnreadableError, match="truncated"):
            photos.decode(data[:cut], 360)


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (6, 1), (3, 2), (8, 3)])
def test_a_raw_file_is_developed_upright_and_its_thumbnail_is_not_taken(orientation, turns):
    found = np.rot90(np.asarray(photos.decode(dng(orientation), 200)), turns)
    assert found.shape == (300, 450, 3)
    assert np.corrcoef(found.ravel(), PIXELS[:300, :450].ravel())[0, 1] > 0.95


def test_a_preview_that_is_large_enough_stands_for_the_raw_file():
    data = dng(6, preview=(360, 240))
    assert [photos.decode(data, side).size for side in (200, None)] == [(240, 360), (300, 450)]


@pytest.mark.parametrize(
    "start",
    [b"FUJIFILMCCD-RAW ", b"IIRO\x08\0\0\0", b"IIU\0\x18\0\0\0", b"\0\0\0\x18ftypcrx ", b"II*\0\x10\0\0\0CR\2\0"],
)
def test_each_makers_raw_file_goes_to_libraw(start):
    with pytest.raises(photos.UnreadableError, match="a RAW file"):
        photos.decode(start + bytes(5000))


def test_a_huge_jpeg_xl_is_refused_from_its_header():
    header = 0 | 3 << 1 | 39_999 << 3 | 1 << 33  # not in eighths; a 30-bit height; square
    with pytest.raises(photos.UnreadableError, match="250 megapixels"):
        photos.decode(b"\xff\x0a" + header.to_bytes(10, "little"))


def test_a_folder_of_them_is_labelled_reported_and_its_videos_counted():
    Path("p").mkdir()
    for name, make in (COLOUR | {"raw.DNG": dng, "clip.mov": bytes}).items():
        Path("p", name).write_bytes(make())
    rows = predict("p", "--fast", "--classes", "cat,dog,car", "--report", "report.html")
    assert [row["label"] for row in rows] == ["cat"] * (len(COLOUR) + 1)
    assert '"thumbnail":null' not in Path("report.html").read_text()


def test_a_feature_from_the_first_release_is_kept_unless_the_file_was_misread():
    same = {name: (COLOUR | SHADES)[name] for name in ("deep.tif", "burst.heic", "12.tif", "16.png")}
    same |= {"plain.avif": lambda: saved(ORIGINAL, "AVIF"), "plain.tif": lambda: saved(ORIGINAL, "TIFF")}
    misread = ["planar.tif", "pq.avif", "cropped.avif", "hot.tif", "10.tif", "14.png"]
    files = same | {name: (COLOUR | SHADES)[name] for name in misread} | {"raw.dng": dng}
    features = Features(SMALL)
    with closing(FeatureCache()) as store:
        for name, make in files.items():
            Path(name).write_bytes(make())
            store.put([(features.extractor.keys("cpu")[0], file_digest(name), np.full(512, -7))])
    for _ in range(2):
        assert [
            name for name, row in zip(files, features.extract(list(files))[1], strict=True) if row[0] == -7
        ] == list(same)


def test_a_heic_is_read_from_a_thumbnail_only_if_that_is_large_enough():
    import pillow_heif

    def decoded(thumbnail, side):
        pillow_heif.from_pillow(Image.open(CAT).resize((1300, 975))).save(
            file := io.BytesIO(), thumbnails=[thumbnail], enc_params={"preset": "ultrafast"}
        )
        return photos.decode(file.getvalue(), side).width

    assert [decoded(520, 360), decoded(320, 360), decoded(520, None)] == [520, 650, 1300]
