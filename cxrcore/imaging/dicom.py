"""DICOM's grey-scale pipeline: decode, modality LUT, VOI, then invert once.

A linear rescale and window leave the stored values alone and become the radiograph's window, so
that a reader can still widen it. A LUT or a sigmoid is applied to the pixels.
"""

import re

import cv2
import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue
from pydicom.pixels import apply_color_lut, pixel_array

from cxrcore.imaging.dicom_file import open_dicom
from cxrcore.imaging.radiograph import Header, Radiograph, as_unsigned, check_frames, value_range

_YEARS = {"Y": 1, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25}


def read_dicom(data: bytes) -> Radiograph:
    dataset = open_dicom(data)
    pixels, window = _through_voi(dataset, _stored_values(dataset))
    return Radiograph(np.ascontiguousarray(pixels), window, _header(dataset))


def _stored_values(dataset: Dataset) -> np.ndarray:
    baseline = dataset.file_meta.TransferSyntaxUID == uid.JPEGBaseline8Bit
    values = pixel_array(dataset, decoding_plugin="pillow" if baseline else "")  # the fastest
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        values = apply_color_lut(values, dataset)
    elif values.ndim > (2 if dataset.SamplesPerPixel == 1 else 3):
        check_frames(len(values))
    return cv2.cvtColor(values, cv2.COLOR_RGB2GRAY) if values.ndim == 3 else values


def _through_voi(dataset: Dataset, values: np.ndarray) -> tuple[np.ndarray, tuple[float, float]]:
    slope = _number(dataset, "RescaleSlope") or 1.0
    intercept = _number(dataset, "RescaleIntercept") or 0.0
    if dataset.get("ModalityLUTSequence"):
        values, slope, intercept = _look_up(dataset, "ModalityLUTSequence", values), 1.0, 0.0
    inverted = (
        dataset.PhotometricInterpretation == "MONOCHROME1"
        or dataset.get("PresentationLUTShape") == "INVERSE"
    )
    centre, width = _number(dataset, "WindowCenter"), _number(dataset, "WindowWidth") or 0
    function = dataset.get("VOILUTFunction") or "LINEAR"
    window = None
    if dataset.get("VOILUTSequence"):
        values = _look_up(dataset, "VOILUTSequence", np.rint(values * slope + intercept))
        bits = max(dataset.VOILUTSequence[0].LUTDescriptor[2], int(values.max()).bit_length())
        window = 0.0, 2.0 ** min(bits, 16) - 1
    elif centre is not None and width > 0 and function == "SIGMOID":
        curve = np.tanh(2 * (values * slope + intercept - centre) / width)
        values, window = np.rint((curve + 1) * 32767.5).astype(np.uint16), (0.0, 65535.0)
    else:
        inverted ^= slope < 0
        if centre is not None and width > 0:
            start = centre - width / 2
            end = start + (width if function == "LINEAR_EXACT" else max(width - 1, 1e-3))
            low, high = sorted((edge - intercept) / slope for edge in (start, end))
            window = low, high
    return _bone_white(values, window, inverted, dataset.BitsStored)


def _bone_white(
    values: np.ndarray, window: tuple[float, float] | None, inverted: bool, bits: int
) -> tuple[np.ndarray, tuple[float, float]]:
    least, most = value_range(values)
    # A window that misses every pixel would show a blank image.
    low, high = window if window and window[0] < most and window[1] > least else (least, most)
    pixels = values
    if values.dtype not in (np.uint8, np.uint16):
        pixels = as_unsigned(values.astype(np.int64) - int(least))
        gain = int(pixels.max()) / (most - least)
        low, high, most = (low - least) * gain, (high - least) * gain, (most - least) * gain
    if inverted:
        top = max(2 ** min(bits, 8 * pixels.itemsize) - 1, round(most))
        pixels, low, high = top - pixels, top - high, top - low
    return pixels, (low, high)


def _look_up(dataset: Dataset, sequence: str, values: np.ndarray) -> np.ndarray:
    item = dataset[sequence][0]
    entries, first, _ = item.LUTDescriptor
    table = item.LUTData
    if isinstance(table, bytes):
        order = "<" if dataset.file_meta.TransferSyntaxUID.is_little_endian else ">"
        table = np.frombuffer(table, "u1" if len(table) == entries else f"{order}u2")
    return np.asarray(table, np.uint16).take(values.astype(np.int32) - first, mode="clip")


def _number(dataset: Dataset, keyword: str) -> float | None:
    """An element's first value. None if it is absent, empty or no number."""
    try:
        value = dataset.get(keyword)
        number = float(value[0] if isinstance(value, MultiValue) else value)
    except (TypeError, ValueError):
        return None
    return number if np.isfinite(number) else None


def _header(dataset: Dataset) -> Header:
    def text(keyword: str) -> str:
        return str(dataset.get(keyword) or "").strip()

    age = re.fullmatch(r"(\d{1,3})([DWMY]?)", text("PatientAge"))
    return Header(
        modality=text("Modality").upper(),
        body_part=text("BodyPartExamined").upper(),
        view=text("ViewPosition").upper(),
        sex=text("PatientSex").upper(),
        age=round(int(age[1]) * _YEARS[age[2] or "Y"], 2) if age else None,
        patient_id=text("PatientID"),
    )
