"""The second step of an import: decode one image, and check its boxes against it."""

import hmac
import math
from dataclasses import dataclass

from cxrcore.datasets.entries import Entry, not_frontal
from cxrcore.datasets.fingerprints import fingerprint
from cxrcore.datasets.formats.rows import Mark, where
from cxrcore.datasets.model import Box, Sample, Skipped
from cxrcore.imaging import ImageError, Radiograph, read_file, read_radiograph

DICOM_PATIENT = "/dicom-"
# How far a box may overhang and be clipped: the larger of these.
OVERHANG_PIXELS = 16
OVERHANG_SHARE = 0.05
_VIEWS = ("PA", "AP", "LL", "RL", "LLD", "RLD", "RLO", "LLO")


@dataclass(frozen=True)
class Examined:
    sample: Sample
    radiograph: Radiograph
    data: bytes  # the file as it came, identifiers included
    skipped: tuple[Skipped, ...]  # boxes that were refused


def examine(entry: Entry, *, key: bytes, all_views: bool = False) -> Examined:
    """One read and one decoding; safe in threads. `key` hashes DICOM patient ids."""
    data = read_file(entry.file)
    radiograph = read_radiograph(data)
    header = radiograph.header
    if not all_views and (reason := not_frontal(entry.view or header.view, header.modality)):
        raise ImageError(reason)
    patient = f"{entry.source}/{entry.patient or entry.group or entry.name}"
    if header.patient_id and not entry.patient:
        digest = hmac.digest(key, header.patient_id.encode(errors="replace"), "sha256")
        patient = f"{entry.source}{DICOM_PATIENT}{digest.hex()[:16]}"
    boxes, skipped = _check_boxes(entry, radiograph.width, radiograph.height)
    sample = Sample(
        name=entry.name,
        file=entry.file,
        sha256=radiograph.sha256(),
        width=radiograph.width,
        height=radiograph.height,
        patient=patient,
        patient_known=bool(entry.patient or header.patient_id or entry.group),
        labels=entry.labels,
        boxes=boxes,
        reads=entry.reads,
        source=entry.source,
        # Only the standard's codes are taken: free text in a header could name somebody.
        view=entry.view or (header.view if header.view in _VIEWS else ""),
        sex=entry.sex or (header.sex if header.sex in ("M", "F", "O") else ""),
        age=header.age if entry.age is None else entry.age,
        split=entry.split,
        fingerprint=fingerprint(radiograph.display()),
    )
    return Examined(sample, radiograph, data, skipped)


def _check_boxes(
    entry: Entry, width: int, height: int
) -> tuple[tuple[Box, ...], tuple[Skipped, ...]]:
    boxes, skipped = [], []
    given_by: dict[tuple[object, ...], str] = {}
    for mark in entry.marks:
        box = _fit(mark, width, height)
        if isinstance(box, str):
            skipped.append(Skipped(where(mark.file, mark.place, entry.name), f"The box {box}."))
            continue
        # A folder may hold the same labels in two formats.
        same = (box.label, box.reader, *map(round, box.xyxy))
        if given_by.setdefault(same, mark.file) == mark.file:
            boxes.append(box)
    return tuple(boxes), tuple(skipped)


def _fit(mark: Mark, width: int, height: int) -> Box | str:
    """The box in the image's pixels, or what is wrong with it."""
    if not mark.label:
        return "has no class"
    across, down = mark.frame or (width, height)
    if (across, down) != (1, 1) and abs(width / height * down / across - 1) > 0.02:
        return f"was drawn on a {across:g}×{down:g} image, but this one is {width}×{height}"
    sides = (width, height) * 2
    scales = (width / across, height / down) * 2
    edges = [edge * scale for edge, scale in zip(mark.xyxy, scales, strict=True)]
    if not all(map(math.isfinite, edges)):
        return "needs four numbers"
    x0, y0, x1, y1 = clipped = [
        round(float(min(max(edge, 0), side)), 3) for edge, side in zip(edges, sides, strict=True)
    ]
    for edge, inside, side in zip(edges, clipped, sides, strict=True):
        if abs(edge - inside) > max(OVERHANG_PIXELS, OVERHANG_SHARE * side):
            return "lies far outside the image"
    if x1 <= x0 or y1 <= y0:
        return "has no area"
    if max(x1, y1) <= 1:
        return "is within one pixel: give pixels, not fractions"
    return Box(mark.label, (x0, y0, x1, y1), reader=mark.reader)
