import contextlib
import io
import random
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngInfo

from cxrcore.imaging import (
    MAX_BYTES,
    ImageError,
    ImageTooLarge,
    NotAnImage,
    content_box,
    read_radiograph,
    scrub,
)
from tests.imaging.files import PICTURE, dicom, encoded


def read(data):
    image = read_radiograph(data)
    assert read_radiograph(scrub(data)).sha256() == image.sha256()
    return image


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("gain", [16, 257])
def test_sixteen_bits_are_kept_and_shown_whole(format, gain):
    deep = PICTURE.astype(np.uint16) * gain
    image = read(encoded(deep, format))
    assert np.array_equal(image.pixels, deep)
    assert np.array_equal(image.display(), PICTURE)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_bit_colour(suffix):
    deep = np.dstack([PICTURE.astype(np.uint16) * 16] * 3)
    assert np.array_equal(read(cv2.imencode(suffix, deep)[1].tobytes()).display(), PICTURE)


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        *(("PNG", mode) for mode in ("L", "LA", "P", "RGB", "RGBA")),
        *(("JPEG", mode) for mode in ("L", "RGB", "CMYK")),
        *(("TIFF", mode) for mode in ("CMYK", "F", "I")),
        *((format, None) for format in ("WEBP", "BMP", "GIF", "JPEG2000")),
    ],
)
def test_every_mode_becomes_one_grey_channel(format, mode):
    shown = read(
        encoded(PICTURE, format, mode, quality=98)
        if format in ("JPEG", "WEBP")
        else encoded(PICTURE, format, mode)
    ).display()
    assert shown.dtype == np.uint8
    assert abs(shown.astype(int) - PICTURE).max() <= 4


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_exif_orientation_agrees_with_pillow(format):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[274] = orientation
        data = encoded(PICTURE, format, exif=exif)
        expected = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("L"))
        assert abs(read(data).pixels.astype(int) - expected).max() <= 1


def test_scrub_drops_text_exif_and_trailing_bytes():
    exif, text = Image.Exif(), PngInfo()
    exif[270] = "SECRET"
    text.add_text("Patient", "SECRET")
    for data in (
        encoded(format="JPEG", exif=exif, comment="SECRET", progressive=True),
        encoded(format="PNG", exif=exif, pnginfo=text),
        encoded(format="TIFF", exif=exif),
        encoded(format="WEBP", exif=exif),
    ):
        assert b"SECRET" in data
        assert b"SECRET" not in scrub(data + b"SECRET")
        read(data)


def test_the_hash_names_the_picture_not_the_file():
    files = [encoded(), encoded(format="BMP"), encoded(mode="RGB"), dicom()]
    assert len({read(data).sha256() for data in files}) == 1
    assert read(encoded(PICTURE[::-1])).sha256() != read(files[0]).sha256()


def png_claiming(side):
    header = b"IHDR" + struct.pack(">2I", side, side) + encoded()[24:29]
    return encoded()[:12] + header + struct.pack(">I", zlib.crc32(header)) + encoded()[33:]


@pytest.mark.parametrize(
    ("data", "kind", "cause"),
    [
        (b"", ImageError, "empty"),
        (b"%PDF-1.7", NotAnImage, "Not an image"),
        (encoded()[:-40], ImageError, "truncated"),
        (encoded(format="JPEG")[:-40], ImageError, "truncated"),
        (encoded(format="BMP")[:-400], ImageError, "truncated"),
        (encoded(PICTURE * 0 + 7), ImageError, "constant"),
        (
            encoded(format="TIFF", save_all=True, append_images=[Image.fromarray(PICTURE)]),
            ImageError,
            "multi-frame",
        ),
        (png_claiming(10_001), ImageTooLarge, "100 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(data, kind, cause):
    with pytest.raises(kind, match=cause):
        read_radiograph(data)


def test_an_oversize_file_is_refused(tmp_path):
    with (tmp_path / "huge.png").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(ImageTooLarge, match="256 MB"):
        read_radiograph(tmp_path / "huge.png")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "DICOM"])
def test_a_damaged_file_is_refused_or_survives_scrubbing(format):
    original = (
        dicom(WindowCenter=90, WindowWidth=99) if format == "DICOM" else encoded(format=format)
    )
    chance, outcomes = random.Random(0), []
    for _ in range(150):
        data = bytearray(original)
        for _ in range(2):
            data[chance.randrange(min(len(data), 700))] = chance.randrange(256)
        outcomes.append(False)
        with contextlib.suppress(ImageError):
            outcomes[-1] = read(bytes(data)).display().ndim == 2
    assert not all(outcomes)


@pytest.mark.parametrize("grey", [0, 128, 255])
def test_content_box_cuts_margins_of_any_grey(grey):
    padded = np.pad(PICTURE, ((5, 9), (20, 3)), constant_values=grey)
    assert content_box(padded) == (20, 5, 84, 53)
    assert content_box(PICTURE) == (0, 0, 64, 48)
    large = np.array(content_box(padded.repeat(20, 0).repeat(20, 1)))
    assert abs(large - (400, 100, 1680, 1060)).max() < 10
