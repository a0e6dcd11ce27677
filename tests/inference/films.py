"""Synthetic files as a clinic would send them."""

import io
import subprocess

import cv2
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from cxr_phantoms import phantom
from tests.support import require_program

PATIENT = "Müller^Zoë"


def chest(seed=1000, label="COVID-19", size=256):
    return phantom(seed, label, size)[0]


def noise(seed=0, size=256):
    return np.random.default_rng(seed).integers(0, 256, (size, size), np.uint8)


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


def dicom(pixels, **changes):
    """A computed radiograph that shows exactly these pixels. None leaves an element out."""
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.set_pixel_data(pixels, "MONOCHROME2", 8)
    elements = {
        "SpecificCharacterSet": "ISO_IR 100",
        "SOPClassUID": uid.ComputedRadiographyImageStorage,
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "PatientName": PATIENT,
        "PatientID": "MRN-4711",
        "PatientBirthDate": "19580203",
        "PatientSex": "F",
        "StudyDate": "20260102",
        "StudyTime": "101500",
        "StudyID": "7",
        "AccessionNumber": "A123",
        "Modality": "CR",
        "BodyPartExamined": "CHEST",
        "ViewPosition": "PA",
        "WindowCenter": 128,
        "WindowWidth": 256,
    }
    for keyword, value in (elements | changes).items():
        if value is not None:
            setattr(image, keyword, value)
    file = io.BytesIO()
    image.save_as(file, enforce_file_format=True)
    return file.getvalue()


def dciodvfy_errors(path):
    checked = subprocess.run([require_program("dciodvfy"), path], capture_output=True)
    lines = checked.stderr.decode(errors="replace").splitlines()
    assert {"ComprehensiveSR", "SCImage"} & set(lines), lines
    return [line for line in lines if "Error" in line]
