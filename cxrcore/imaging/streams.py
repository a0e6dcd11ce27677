"""Walk JPEG and PNG streams without decoding them, to drop what is not the picture."""

import re
import struct
from collections.abc import Iterator

from cxrcore.imaging.radiograph import ImageError

TRUNCATED = "The file is truncated: it ends before the image does."
MAX_SEGMENTS = 500  # each progressive scan costs a pass over the image, so thousands are a bomb

_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
_START, _END, _SCAN, _APP0, _ADOBE, _COMMENT = 0xD8, 0xD9, 0xDA, 0xE0, 0xEE, 0xFE
_FRAME_HEADERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}  # F7 is JPEG-LS
_PLAIN_JFIF = b"\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00"
_PNG_PICTURE = {b"IHDR", b"PLTE", b"IDAT", b"IEND"}


def _jpeg_segments(data: bytes) -> Iterator[tuple[int, memoryview]]:
    """Each marker with its bytes. A scan includes its coded data."""
    view, found = memoryview(data), _MARKER.search(data)
    for _ in range(MAX_SEGMENTS):
        if not found:
            raise ImageError(TRUNCATED)
        start, marker = found.start(), found[0][1]
        if marker == _END:
            yield marker, view[start : start + 2]
            return
        length = 0 if marker == _START else int.from_bytes(data[start + 2 : start + 4])
        end = start + 2 + length
        found = _MARKER.search(data, end)
        yield marker, view[start : found.start() if found and marker == _SCAN else end]
    raise ImageError(f"The JPEG has more than {MAX_SEGMENTS} segments.")


def bare_jpeg(data: bytes) -> bytes:
    """Without EXIF, comments, thumbnails or anything after the image."""
    kept: list[bytes | memoryview] = []
    sequential = False
    for marker, segment in _jpeg_segments(data):
        sequential |= marker in (0xC0, 0xC1)
        if marker == _SCAN and sequential:
            # Some old encoders leave the spectral range at zero, which strict decoders refuse.
            end = 2 + int.from_bytes(segment[2:4])
            kept += [segment[: end - 3], b"\x00\x3f\x00", segment[end:]]
        elif marker == _APP0 and segment[4:9] == b"JFIF\0":
            kept.append(_PLAIN_JFIF)
        # Adobe's 16-byte segment says how colours are coded.
        elif (marker == _ADOBE and len(segment) == 16) or not (
            _APP0 <= marker <= 0xEF or marker == _COMMENT
        ):
            kept.append(segment)
    return b"".join(kept)


def bare_jpeg_2000(data: bytes) -> bytes:
    """The codestream alone, without the comments in its main header."""
    position = data.index(b"\xff\x4f\xff\x51") + 2
    kept = [b"\xff\x4f"]
    while (marker := data[position : position + 2]) != b"\xff\x90":
        length = int.from_bytes(data[position + 2 : position + 4])
        if length < 2 or len(kept) > MAX_SEGMENTS:
            raise ImageError(TRUNCATED)
        if marker != b"\xff\x64":
            kept.append(data[position : position + 2 + length])
        position += 2 + length
    return b"".join([*kept, data[position:]])


def coded_size(data: bytes) -> tuple[int, int]:
    """The width and height that a bare JPEG, JPEG-LS or JPEG 2000 stream would decode to."""
    if data.startswith(b"\xff\x4f"):
        right, bottom, left, top = struct.unpack_from(">4I", data, 8)
        return right - left, bottom - top
    for marker, segment in _jpeg_segments(data):
        if marker in _FRAME_HEADERS:
            height, width = struct.unpack_from(">2H", segment, 5)
            return width, height
    raise ImageError(TRUNCATED)


def bare_png(data: bytes) -> bytes:
    """Without text, EXIF, colour profiles or transparency."""
    view, position = memoryview(data), 8
    kept = [view[:8]]
    while position + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        if kind in _PNG_PICTURE and (length or kind == b"IEND"):
            kept.append(view[position : position + 12 + length])
        if kind == b"IEND":
            return b"".join(kept)
        position += 12 + length
    raise ImageError(TRUNCATED)
