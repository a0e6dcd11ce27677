"""The Structured Report, after the standard's measurement report (TID 1500)."""

from hashlib import sha256

import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from cxrcore import DISCLAIMER
from cxrcore.datasets.model import Box
from cxrcore.inference.card import Result
from cxrcore.inference.dicom.source import derived_uid, new_series, short_text

# Classes are named by users, so they are coded in a private scheme.
SCHEME = "99CXRLAB"
DIAGNOSIS = Code("diagnosis", SCHEME, "Diagnosis")
UNCLEAR = Code("unclear", SCHEME, "Unclear")
SCORE = Code("score", SCHEME, "Score")
CHEST_RADIOGRAPH = Code("399208008", "SCT", "Plain chest X-ray")


def structured_report(source: Dataset, result: Result) -> Dataset:
    device = sr.DeviceObserverIdentifyingAttributes(
        uid=generate_uid(entropy_srcs=["cxrlab", result.model.name, result.model.version]),
        name=f"cxrlab {result.model.name} {result.model.version}",
    )
    content = sr.MeasurementReport(
        observation_context=sr.ObservationContext(
            observer_device_context=sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=CHEST_RADIOGRAPH,
        imaging_measurements=[
            _diagnosis(source, result),
            *(_finding(source, result, box, n) for n, box in enumerate(result.boxes, 1)),
        ],
    )
    report = sr.ComprehensiveSR(
        evidence=[source],
        content=content[0],
        is_complete=True,
        **new_series(source, result, "report", 9901),
    )
    scheme = Dataset()
    scheme.CodingSchemeDesignator, scheme.CodingSchemeName = SCHEME, "cxrlab classes and terms"
    report.CodingSchemeIdentificationSequence = [scheme]
    return report


def _class_code(name: str) -> Code:
    return Code(sha256(name.encode()).hexdigest()[:16], SCHEME, short_text(name))


def _fraction(name: Code, value: float) -> sr.Measurement:
    return sr.Measurement(name, value, codes.UCUM.NoUnits)


def _tracking(source: Dataset, result: Result, name: str) -> sr.TrackingIdentifier:
    return sr.TrackingIdentifier(uid=derived_uid(source, result, name), identifier=name)


def _diagnosis(source: Dataset, result: Result) -> sr.MeasurementsAndQualitativeEvaluations:
    """The answer for the whole image. Each class's probability is named by the class."""
    assert result.label
    group = sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=_tracking(source, result, "Whole image"),
        measurements=[_fraction(_class_code(name), p) for name, p in result.probabilities.items()],
        qualitative_evaluations=[
            sr.QualitativeEvaluation(DIAGNOSIS, _class_code(result.label)),
            sr.QualitativeEvaluation(UNCLEAR, codes.SCT.Yes if result.unclear else codes.SCT.No),
        ],
        source_images=[
            sr.SourceImageForMeasurementGroup(source.SOPClassUID, source.SOPInstanceUID)
        ],
    )
    for text in dict.fromkeys([*result.warnings, *result.model.limits, DISCLAIMER]):
        comment = sr.TextContentItem(codes.DCM.Comment, " ".join(text.split()), "CONTAINS")
        group[0].ContentSequence.append(comment)
    return group


def _finding(
    source: Dataset, result: Result, box: Box, number: int
) -> sr.PlanarROIMeasurementsAndQualitativeEvaluations:
    left, top, right, bottom = box.xyxy
    outline = np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])
    image = sr.SourceImageForRegion(source.SOPClassUID, source.SOPInstanceUID)
    return sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=_tracking(source, result, f"Box {number}"),
        referenced_region=sr.ImageRegion("POLYLINE", outline, image),
        finding_type=_class_code(box.label),
        measurements=[_fraction(SCORE, box.score or 0)],
    )
