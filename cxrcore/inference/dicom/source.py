"""What a result takes from the image that it is about. Reading is tolerant, and writing strict."""

import re
import warnings
from contextlib import suppress
from typing import Any

from pydicom import Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.uid import SecondaryCaptureImageStorage, generate_uid
from pydicom.valuerep import validate_value

from cxrcore.errors import CxrError
from cxrcore.imaging import file_suffix
from cxrcore.imaging.dicom_file import MANUFACTURER, open_dicom
from cxrcore.inference.card import Result

# highdicom's complaint about an unusual name quotes it, and would put the patient in logs.
warnings.filterwarnings("ignore", "The string .* person name", module=r"highdicom\.")

UTF_8 = "ISO_IR 192"
_REFERENCES = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
# A PACS matches on these, so they are passed on exactly as they came.
_IDENTIFIERS = ("PatientName", "PatientID", "AccessionNumber", "StudyID", "ReferringPhysicianName")
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription")
_FORMATTED = ("PatientBirthDate", "StudyDate", "StudyTime")


def read_source(data: bytes) -> Dataset:
    """The image's patient, study and references, with all that a result must have."""
    if file_suffix(data) != ".dcm":
        raise CxrError("DICOM results need a DICOM image, whose study they join.")
    image, source = open_dicom(data), Dataset()
    if missing := [keyword for keyword in _REFERENCES if not image.get(keyword)]:
        raise CxrError(f"DICOM results cannot join the study: the image has no {missing[0]}.")
    source.SpecificCharacterSet = UTF_8
    source.SOPClassUID = image.get("SOPClassUID") or SecondaryCaptureImageStorage
    for keyword in (*_REFERENCES, *_IDENTIFIERS, *(key for key in _OPTIONAL if image.get(key))):
        setattr(source, keyword, image.get(keyword) or "")
    for keyword in _FORMATTED:
        setattr(source, keyword, _date_or_time(image, keyword))
    source.PatientSex = image.PatientSex if image.get("PatientSex") in ("M", "F", "O") else ""
    source.Rows, source.Columns = image.Rows, image.Columns
    return source


def _date_or_time(image: Dataset, keyword: str) -> str:
    """Old equipment writes 1993.02.24 and 17:58:16. What is still invalid is left empty."""
    vr = dictionary_VR(keyword)
    text = re.sub(r"[-./]" if vr == "DA" else ":", "", str(image.get(keyword) or ""))
    with suppress(ValueError):
        validate_value(vr, text, config.RAISE)
        return text
    return ""


def derived_uid(source: Dataset, result: Result, role: str) -> str:
    """The same answer for the same image has the same UIDs, so a PACS files it only once."""
    answer = result.model_dump_json(exclude={"file"})
    return generate_uid(entropy_srcs=[source.StudyInstanceUID, source.SOPInstanceUID, answer, role])


def short_text(text: str) -> str:
    """Users' text as a Long String: one line, no backslash, at most 64 bytes."""
    line = re.sub(r"[\x00-\x1f\x7f\\]", " ", text).strip()
    return line.encode()[:64].decode(errors="ignore")


def new_series(source: Dataset, result: Result, kind: str, number: int) -> dict[str, Any]:
    """The arguments that highdicom's constructors have in common."""
    return {
        "series_instance_uid": derived_uid(source, result, f"{kind} series"),
        "sop_instance_uid": derived_uid(source, result, kind),
        "series_number": number,
        "instance_number": 1,
        "series_description": f"cxrlab {kind} (research use only)",
        "manufacturer": MANUFACTURER,
        "manufacturer_model_name": short_text(result.model.name),
        "software_versions": short_text(result.model.version),
        "specific_character_set": UTF_8,
    }
