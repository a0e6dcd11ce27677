"""What every label format is read into."""

from dataclasses import dataclass

from cxrcore.imaging import ImageFile

NO_FINDING = "No finding"

Corners = tuple[float, float, float, float]


@dataclass(frozen=True, slots=True)
class Box:
    label: str
    xyxy: Corners  # pixels of the upright, full-size image
    score: float | None = None  # set by models
    reader: str = ""  # set where the labels name who drew it


@dataclass(frozen=True, slots=True)
class Read:
    """What one reader found in an image. Their boxes are among the sample's."""

    reader: str
    labels: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample:
    name: str  # unique in its dataset, and ends in the original file name
    file: ImageFile
    sha256: str  # of the content: equal for the same picture, wherever it is stored
    width: int
    height: int
    patient: str  # unique across sources
    patient_known: bool = True  # if not, the image is its own patient
    labels: tuple[str, ...] = ()  # empty means unlabelled, never normal
    boxes: tuple[Box, ...] = ()
    reads: tuple[Read, ...] = ()  # where the labels name their readers
    source: str = ""
    view: str = ""
    sex: str = ""
    age: float | None = None
    split: str = ""  # train, val or test, where the download came divided
    fingerprint: bytes = b""  # what the duplicate search compares
    duplicate_group: str = ""  # shared by copies of one picture; empty if it has none


@dataclass(frozen=True, slots=True)
class Skipped:
    item: str
    reason: str


@dataclass(frozen=True)
class Dataset:
    samples: tuple[Sample, ...]
    skipped: tuple[Skipped, ...] = ()
