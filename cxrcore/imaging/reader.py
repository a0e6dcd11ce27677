"""The one path from a file's bytes to a radiograph. The format is known by content."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cxrcore.imaging.radiograph import ImageError, ImageFile, NotAnImage, Radiograph, check_length
from cxrcore.imaging.raster import raster_format, read_raster, scrub_raster

NOT_AN_IMAGE = "Not an image in a known format (DICOM, PNG, JPEG, TIFF, WebP, BMP, GIF, JPEG 2000)."
# Without a preamble, DICOM starts at a low element of group 2 or 8, in either byte order.
_BARE_DICOM = re.compile(rb"DICM|[\x02\x08]\x00[\x00-\x70]\x00|\x00\x08\x00[\x00-\x70]")


def file_suffix(data: bytes) -> str:
    """The usual extension for a file that starts with these 132 bytes. Empty if it is no image."""
    if data[128:132] == b"DICM":  # first, because a preamble may hold a TIFF header
        return ".dcm"
    return raster_format(data) or (".dcm" if _BARE_DICOM.match(data) else "")


def read_file(source: ImageFile | bytes) -> bytes:
    """A file's bytes, if it is within the limit."""
    try:
        if isinstance(source, Path):
            check_length(source.stat().st_size)
        data = source if isinstance(source, bytes) else source.read_bytes()
    except OSError as error:
        raise ImageError(f"The file cannot be read: {error.strerror or error}.") from error
    check_length(len(data))
    return data


def read_radiograph(source: ImageFile | bytes) -> Radiograph:
    data = read_file(source)
    with _decoding(data) as is_dicom:
        if not is_dicom:
            return read_raster(data)
        from cxrcore.imaging.dicom import read_dicom  # pydicom is slow to import

        return read_dicom(data)


def scrub(data: bytes, radiograph: Radiograph | None = None) -> bytes:
    """The same picture with no identifying header. Given `radiograph`, nothing is decoded."""
    with _decoding(data) as is_dicom:
        if not is_dicom:
            return scrub_raster(data, radiograph)
        from cxrcore.imaging.dicom_file import scrub_dicom

        return scrub_dicom(data)


@contextmanager
def _decoding(data: bytes) -> Iterator[bool]:
    """Says whether the data is DICOM, and turns whatever a decoder raises into an ImageError."""
    if not data:
        raise ImageError("The file is empty.")
    if not (suffix := file_suffix(data)):
        raise NotAnImage(NOT_AN_IMAGE)
    try:
        yield suffix == ".dcm"
    except ImageError:
        raise
    except Exception as error:
        # The decoder's own words stay out, because they can quote a patient's header.
        raise ImageError("The file is damaged or truncated: it cannot be decoded.") from error
