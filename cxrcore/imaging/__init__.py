"""Any image file as a Radiograph: one grey channel, upright, bone white, at full depth."""

from cxrcore.imaging.margins import content_box
from cxrcore.imaging.radiograph import (
    MAX_BYTES,
    Header,
    ImageError,
    ImageFile,
    ImageTooLarge,
    NotAnImage,
    Radiograph,
)
from cxrcore.imaging.reader import file_suffix, read_file, read_radiograph, scrub
from cxrcore.imaging.resizing import halve_towards

__all__ = [
    "MAX_BYTES",
    "Header",
    "ImageError",
    "ImageFile",
    "ImageTooLarge",
    "NotAnImage",
    "Radiograph",
    "content_box",
    "file_suffix",
    "halve_towards",
    "read_file",
    "read_radiograph",
    "scrub",
]
