"""The Secondary Capture. Many viewers do not draw a report's boxes, and all can show this."""

import highdicom
import numpy as np
from pydicom import Dataset

from cxrcore.inference.card import Result
from cxrcore.inference.dicom.source import new_series


def secondary_capture(source: Dataset, result: Result, overlay: np.ndarray) -> Dataset:
    capture = highdicom.sc.SCImage(
        pixel_array=overlay,
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),  # the gate passes only upright frontal views
        study_instance_uid=source.StudyInstanceUID,
        **new_series(source, result, "picture", 9902),
    )
    capture.copy_patient_and_study_information(source)
    capture.ImageType = ["DERIVED", "SECONDARY"]
    capture.BodyPartExamined = "CHEST"
    capture.BurnedInAnnotation = "YES"
    capture.pop("Laterality", None)
    reference = Dataset()
    reference.ReferencedSOPClassUID = source.SOPClassUID
    reference.ReferencedSOPInstanceUID = source.SOPInstanceUID
    capture.SourceImageSequence = [reference]
    return capture
