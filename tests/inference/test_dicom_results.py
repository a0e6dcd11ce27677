import subprocess

import highdicom
import numpy as np
import pydicom
import pytest

from cxrcore.colours import class_colours
from cxrcore.datasets.model import Box
from cxrcore.errors import CxrError
from cxrcore.imaging import read_radiograph
from cxrcore.inference.card import ModelName, Result
from cxrcore.inference.dicom import write_results
from cxrcore.inference.overlay import draw_overlay
from tests.inference.films import PATIENT, chest, dciodvfy_errors, dicom, png
from tests.support import require_program

ODD = "肺炎 \\ <b>\n" + "long " * 20
BOXES = [Box("COVID-19", (40, 90.5, 100, 170), 0.9), Box("COVID-19", (150, 100, 200, 180), 0.4)]


def result(label="COVID-19", boxes=BOXES):
    return Result(
        file="a.dcm",
        status="ok",
        label=label,
        probabilities={label: 1 / 3 + 0.5, "No finding": 1e-6},
        boxes=boxes,
        warnings=["Unlike the training data."],
        model=ModelName(name="chest", version="3", limits=("Trained on one hospital.",)),
    )


@pytest.mark.services
@pytest.mark.filterwarnings("ignore:Invalid value", "ignore:The string")
@pytest.mark.parametrize(
    ("answer", "header"),
    [
        (result(), {}),
        (result("No finding", []), {}),
        (result(ODD, [Box(ODD, (0, 0, 255, 255), 1.0)]), {"PatientName": "Anonymous"}),
        (result(), dict.fromkeys(["PatientName", "PatientID", "StudyDate", "AccessionNumber"])),
        (result(), {"StudyDate": "1993.02.24", "StudyTime": "17:58", "PatientBirthDate": "?"}),
        (result(), {"PatientSex": "U", "StudyDescription": "Thorax", "IssuerOfPatientID": "H"}),
    ],
)
def test_dciodvfy_and_dcmtk_find_no_error(answer, header, tmp_path):
    report, capture = write_results(dicom(chest()[:255, :255].copy(), **header), answer, tmp_path)
    assert dciodvfy_errors(report) == dciodvfy_errors(capture) == []
    dumped = subprocess.run([require_program("dsrdump"), report], capture_output=True, check=True)
    assert b"E: " not in dumped.stderr


def test_results_join_the_patients_study_in_series_of_their_own(tmp_path):
    source = dicom(chest(), StudyInstanceUID="1.2.3", SeriesInstanceUID="1.2.3.4")
    files = [pydicom.dcmread(path) for path in write_results(source, result(), tmp_path)]
    for file in files:
        assert (file.StudyInstanceUID, file.PatientName) == ("1.2.3", PATIENT)
        assert (file.PatientID, file.AccessionNumber) == ("MRN-4711", "A123")
    assert len({"1.2.3.4", *(file.SeriesInstanceUID for file in files)}) == 3


def test_the_report_holds_the_answer_its_boxes_and_its_limits(tmp_path):
    path, _ = write_results(dicom(chest(), SOPInstanceUID="1.2.9"), result(), tmp_path)
    content = highdicom.sr.srread(path).content
    (whole,) = content.get_image_measurement_groups()
    assert {m.name.meaning: m.value for m in whole.get_measurements()} == result().probabilities
    answers = {e.name.meaning: e.value.meaning for e in whole.get_qualitative_evaluations()}
    assert answers == {"Diagnosis": "COVID-19", "Unclear": "No"}
    for group, box in zip(content.get_planar_roi_measurement_groups(), BOXES, strict=True):
        outline = group.roi.value
        assert (*outline.min(axis=0), *outline.max(axis=0)) == box.xyxy
        assert (group.finding_type.meaning, group.get_measurements()[0].value) == (
            box.label,
            box.score,
        )
        assert group.roi.ContentSequence[0].referenced_sop_instance_uid == "1.2.9"
    assert b"Trained on one hospital." in path.read_bytes()


def test_the_capture_is_the_radiograph_with_its_boxes_in_their_class_colour(tmp_path):
    source = dicom(chest())
    picture = pydicom.dcmread(write_results(source, result(), tmp_path)[1]).pixel_array
    assert np.array_equal(picture, draw_overlay(read_radiograph(source), result()))
    assert "#" + picture[130, 40].tobytes().hex() == class_colours(["COVID-19"])["COVID-19"]
    assert np.array_equal(picture[100:160, 50:90, 1], chest()[100:160, 50:90])


def test_a_long_radiographs_capture_is_shrunk_but_its_report_keeps_its_pixels(tmp_path):
    source = dicom(chest().repeat(20, 0).repeat(2, 1))
    answer = result(boxes=[Box("COVID-19", (100, 2000, 400, 4000), 0.9)])
    report, capture = write_results(source, answer, tmp_path)
    picture = pydicom.dcmread(capture).pixel_array
    assert picture.shape == (2560, 256, 3)
    assert "#" + picture[1500, 50].tobytes().hex() == class_colours(["COVID-19"])["COVID-19"]
    (outline,) = (e.value for e in pydicom.dcmread(report).iterall() if e.keyword == "GraphicData")
    assert outline[:6] == [100, 2000, 400, 2000, 400, 4000]


def test_the_same_answer_keeps_its_uids_and_another_does_not(tmp_path):
    source = dicom(chest())
    first = write_results(source, result(), tmp_path)
    assert write_results(source, result(), tmp_path) == first
    assert not set(write_results(source, result(boxes=[]), tmp_path)) & set(first)


def test_our_own_results_are_not_read_as_radiographs(tmp_path):
    for path in write_results(dicom(chest()), result(), tmp_path):
        with pytest.raises(CxrError, match="cxrlab"):
            read_radiograph(path)


def test_results_need_a_study_to_join(tmp_path):
    with pytest.raises(CxrError, match="need a DICOM image"):
        write_results(png(chest()), result(), tmp_path)
    with pytest.raises(CxrError, match="no StudyInstanceUID"):
        write_results(dicom(chest(), StudyInstanceUID=None), result(), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.realdata
@pytest.mark.services
@pytest.mark.parametrize("name", ["RG1_J2KI", "CR-MONO1-10-chest", "siim-acr-sample.dcm"])
def test_results_for_real_files_are_valid(real_data, name, tmp_path):
    for path in write_results((real_data / "dicom" / name).read_bytes(), result(), tmp_path):
        assert dciodvfy_errors(path) == []
