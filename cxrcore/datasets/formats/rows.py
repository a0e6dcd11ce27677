"""What a label file says, before it is matched with images."""

import math
import re
import unicodedata
from dataclasses import dataclass, field

from cxrcore.datasets.model import Corners, Skipped


@dataclass(frozen=True, slots=True)
class Mark:
    """A box as it was written, not yet checked against its image."""

    label: str
    xyxy: Corners
    reader: str = ""
    frame: tuple[float, float] | None = None  # the image size it assumes; (1, 1) for fractions
    file: str = ""
    place: str = ""  # in that file


@dataclass(frozen=True, slots=True)
class Row:
    image: str  # as the file names it
    place: str = ""
    labels: tuple[str, ...] | None = None  # empty is unlabelled; None says nothing of labels
    marks: tuple[Mark, ...] = ()
    background: bool = False  # a box format lists the image and gives it no box
    reader: str = ""
    facts: dict[str, str] = field(default_factory=dict)  # patient, view and so on, as written


@dataclass(frozen=True)
class LabelFile:
    name: str
    format: str
    rows: list[Row]
    skipped: list[Skipped] = field(default_factory=list)


def where(file: str, place: str, image: str) -> str:
    """Names a skipped row. Its reason stays general, so that reports can count by reason."""
    return ", ".join(filter(None, (file, place))) + (f" ({image})" if image else "")


def class_name(value: object) -> str:
    """With plain spaces and composed accents, and none of the characters that databases refuse."""
    text = re.sub(r"[\s\0-\x1f\ud800-\udfff]+", " ", "" if value is None else str(value))
    return unicodedata.normalize("NFC", text.strip())


def number(value: object) -> float:
    """NaN for what is no number, so that its box is refused along with other bad ones."""
    try:
        return float(value.replace(",", ".") if isinstance(value, str) else value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return math.nan


def corners(*values: object) -> Corners:
    x0, y0, x1, y1 = map(number, values) if len(values) == 4 else [math.nan] * 4
    return x0, y0, x1, y1


def enclosing(points: list[float]) -> Corners:
    """The box around a polygon given as x, y, x, y..."""
    xs, ys = points[0::2], points[1::2]
    if len(xs) != len(ys) or not xs or math.isnan(sum(points)):
        return corners()
    return min(xs), min(ys), max(xs), max(ys)


def declared_size(width: object, height: object) -> tuple[float, float] | None:
    size = number(width), number(height)
    return size if all(0 < side < math.inf for side in size) else None
