"""A result as DICOM objects in the patient's study: a report, and a picture with the boxes."""

import io
from pathlib import Path
from typing import NamedTuple

from pydicom import Dataset

from cxrcore.errors import CxrError
from cxrcore.files import replacing
from cxrcore.imaging import Radiograph, read_radiograph
from cxrcore.inference.card import Result
from cxrcore.inference.dicom.capture import secondary_capture
from cxrcore.inference.dicom.report import structured_report
from cxrcore.inference.dicom.source import read_source
from cxrcore.inference.overlay import draw_overlay

# A five-megapixel reading monitor shows no more, and a PACS keeps three bytes for every pixel.
CAPTURE_SIDE = 2560


class DicomResults(NamedTuple):
    structured_report: bytes
    secondary_capture: bytes


def dicom_results(
    data: bytes, result: Result, radiograph: Radiograph | None = None
) -> DicomResults:
    """The two files for the DICOM image `data`. Given its `radiograph`, nothing is decoded."""
    return DicomResults(*map(_encode, _objects(data, result, radiograph)))


def write_results(data: bytes, result: Result, folder: Path) -> list[Path]:
    """The files are named by UID: file names often name the patient, and are not unique."""
    paths = []
    for kind, dataset in zip(("SR", "SC"), _objects(data, result), strict=True):
        folder.mkdir(parents=True, exist_ok=True)
        paths.append(folder / f"{kind}.{dataset.SOPInstanceUID}.dcm")
        with replacing(paths[-1]) as draft:
            dataset.save_as(draft, enforce_file_format=True)
    return paths


def _objects(
    data: bytes, result: Result, radiograph: Radiograph | None = None
) -> tuple[Dataset, Dataset]:
    if result.status != "ok":
        raise CxrError("An image with no diagnosis has no DICOM results.")
    source = read_source(data)
    overlay = draw_overlay(radiograph or read_radiograph(data), result, CAPTURE_SIDE)
    return structured_report(source, result), secondary_capture(source, result, overlay)


def _encode(dataset: Dataset) -> bytes:
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()
