"""PNG, JPEG, TIFF and the other picture formats.

Pillow reads headers and the rare formats. OpenCV decodes the common two, straight to grey.
"""

import io
import re

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from cxrcore.imaging.radiograph import (
    ImageError,
    Radiograph,
    as_unsigned,
    check_frames,
    check_size,
    value_range,
)
from cxrcore.imaging.streams import bare_jpeg, bare_png

# `Image.open` is avoided: it would try dozens of formats that no radiograph comes in.
_FORMATS: dict[str, tuple[bytes, type[ImageFile.ImageFile]]] = {
    ".png": (rb"\x89PNG\r\n\x1a\n", PngImageFile),
    ".jpg": (rb"\xff\xd8\xff", JpegImageFile),
    ".tif": (rb"II[*+]\x00|MM\x00[*+]", TiffImageFile),
    ".webp": (rb"RIFF....WEBP", WebPImageFile),
    ".bmp": (rb"BM....\x00\x00\x00\x00", BmpImageFile),
    ".gif": (rb"GIF8[79]a", GifImageFile),
    ".jp2": (rb"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51", Jpeg2KImageFile),
}
_BARE = {".png": bare_png, ".jpg": bare_jpeg}
_GREY = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH
# EXIF orientation: whether to swap the axes, then the steps along rows and along columns.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def raster_format(data: bytes) -> str:
    return next((name for name, (sign, _) in _FORMATS.items() if re.match(sign, data, re.S)), "")


def read_raster(data: bytes) -> Radiograph:
    kind = raster_format(data)
    image = _open(data, kind)
    check_size(*image.size)
    check_frames(2 if getattr(image, "is_animated", False) else 1)
    if kind in _BARE:
        bare = _BARE[kind](data)
        pixels = _by_pillow(_open(bare, kind)) if image.mode == "CMYK" else _by_opencv(bare)
        pixels = _upright(pixels, _orientation(image))
    elif image.mode.startswith("RGB") and _tag(image, ExifTags.Base.BitsPerSample) == (16,) * 3:
        pixels = _by_opencv(data)  # Pillow would keep the top eight bits only
    else:
        pixels = _by_pillow(image)
    extent = value_range(pixels)
    return Radiograph(pixels, (0, 255) if pixels.dtype == np.uint8 else extent)


def scrub_raster(data: bytes, radiograph: Radiograph | None) -> bytes:
    kind = raster_format(data)
    if kind in _BARE and _orientation(_open(data, kind)) not in _TURNS:
        return _BARE[kind](data)
    return cv2.imencode(".png", (radiograph or read_raster(data)).pixels)[1].tobytes()


def _open(data: bytes, kind: str) -> ImageFile.ImageFile:
    return _FORMATS[kind][1](io.BytesIO(data))


def _tag(image: Image.Image, tag: int) -> object:
    return getattr(image, "tag_v2", {}).get(tag)


def _orientation(image: Image.Image) -> int:
    try:
        # The base class's method: PNG's own decodes the whole image first.
        return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError):  # viewers ignore broken EXIF too
        return 1


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    swap, rows, columns = _TURNS.get(orientation, (False, 1, 1))
    return np.ascontiguousarray((pixels.T if swap else pixels)[::rows, ::columns])


def _by_opencv(data: bytes) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), _GREY)
    if pixels is None:
        raise ImageError("The file is damaged: its pixels cannot be decoded.")
    return pixels


def _by_pillow(image: Image.Image) -> np.ndarray:
    white_is_zero = _tag(image, ExifTags.Base.PhotometricInterpretation) == 0
    ImageOps.exif_transpose(image, in_place=True)
    if not image.mode.startswith(("I", "F")):
        return np.array(image.convert("L"))
    pixels = as_unsigned(np.array(image))
    return pixels.max() - pixels if white_is_zero else pixels  # Pillow inverts only up to 8 bits
