"""A decoded radiograph, and the limits on what may become one."""

import hashlib
from dataclasses import dataclass, field
from typing import Protocol

import cv2
import numpy as np

from cxrcore.errors import CxrError

MAX_BYTES = 256 * 2**20
MAX_PIXELS = 100_000_000


class ImageError(CxrError):
    """A file that cannot be used as a radiograph. The message does not repeat its name."""


class ImageTooLarge(ImageError):
    """Past the limit on bytes or pixels."""


class NotAnImage(ImageError):
    """In no format that is read."""


class ImageFile(Protocol):
    """Where an image's bytes are: a path, a zip member, an object in the portal's storage."""

    def read_bytes(self) -> bytes: ...


@dataclass(frozen=True, slots=True)
class Header:
    """All that is taken from a DICOM header. Empty for other formats."""

    modality: str = ""
    body_part: str = ""
    view: str = ""
    sex: str = ""
    age: float | None = None  # years
    patient_id: str = field(default="", repr=False)  # in clear: hash it before keeping it


@dataclass(frozen=True, eq=False)
class Radiograph:
    pixels: np.ndarray  # H×W, uint8 or uint16
    window: tuple[float, float]  # the pixel values shown as black and as white
    header: Header = Header()

    @property
    def width(self) -> int:
        return self.pixels.shape[1]

    @property
    def height(self) -> int:
        return self.pixels.shape[0]

    def display(self) -> np.ndarray:
        """Eight bits through the window: what readers and models get. Do not write to it."""
        low, high = self.window
        if self.pixels.dtype == np.uint8 and (low, high) == (0, 255):
            return self.pixels
        gain = 255 / (high - low)
        # Scales, rounds and saturates in one pass.
        return cv2.addWeighted(self.pixels, gain, self.pixels, 0, -low * gain, dtype=cv2.CV_8U)

    def sha256(self) -> str:
        """Names the picture, whatever headers or lossless container it came in."""
        low, high = self.window
        digest = hashlib.sha256(f"{self.width} {self.height} {low:.3f} {high:.3f}".encode())
        digest.update(np.ascontiguousarray(self.pixels).data)
        return digest.hexdigest()


def check_length(length: int) -> None:
    if length > MAX_BYTES:
        raise ImageTooLarge(f"The file is larger than the limit of {MAX_BYTES >> 20} MB.")


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageTooLarge(
            f"The image is {width}×{height}, over the limit of {MAX_PIXELS // 10**6} megapixels."
        )


def check_frames(frames: int) -> None:
    if frames > 1:
        raise ImageError("This is a multi-frame series, not a single radiograph.")


def value_range(pixels: np.ndarray) -> tuple[float, float]:
    low, high = float(pixels.min()), float(pixels.max())
    if low == high:
        raise ImageError("The image is blank: every pixel has the same constant value.")
    return low, high


def as_unsigned(values: np.ndarray) -> np.ndarray:
    """Any numbers as 8 or 16 bits: unchanged if they fit, else stretched over their range."""
    if values.dtype in (np.uint8, np.uint16):
        return values
    values = np.nan_to_num(values, posinf=0, neginf=0)
    low, high = value_range(values)
    if values.dtype.kind in "iu" and low >= 0 and high < 2**16:
        return values.astype(np.uint16)
    return np.rint((values.astype(np.float32) - low) * (65535 / (high - low))).astype(np.uint16)
