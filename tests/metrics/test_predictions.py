import pandas as pd
import pytest

from cxrcore.datasets.model import Box
from cxrcore.errors import CxrError
from cxrcore.metrics import score
from cxrcore.metrics.predictions import Prediction, read_predictions, to_table, write_predictions
from tests.metrics.made_up import classifier_table, detector_answers, sample

ODD_NAMES = ("10", "2", "=SUM(A1)", "<b>", "肺炎", "None", "normal", "No finding")


@pytest.mark.parametrize(
    "table", [classifier_table(80, ODD_NAMES), to_table(detector_answers(40))], ids=["odd", "boxes"]
)
def test_a_table_comes_back_from_its_file_unchanged(table, tmp_path):
    write_predictions(table, tmp_path / "predictions.csv")
    read = read_predictions(tmp_path / "predictions.csv")
    pd.testing.assert_frame_equal(read, table, check_dtype=False, check_column_type=False)
    assert score(read) == score(table)
    assert ",=SUM" not in (tmp_path / "predictions.csv").read_text()


def test_any_of_an_images_findings_is_a_right_diagnosis_and_a_positive_for_auc():
    def answer(at, labels, p):
        boxes = [Box("Mass", (0, 0, 9, 9), 0.5)]
        return Prediction(
            sample(at, *labels), 1, "Nodule", {"Mass": p, "Nodule": 1 - p}, False, boxes
        )

    table = to_table([answer(0, ["Mass", "Nodule"], 0.4), answer(1, ["Nodule"], 0.1)])
    assert table["truth"].tolist() == ["Nodule", "Nodule"]
    assert score(table)["classes"]["Mass"]["auc"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffResults\r\n\r\nTruth;Predicted;P covid-19\r\n"
        "COVID-19;COVID-19;0,9\r\nb;COVID-19;0,6\r\nb;b;0,1\r\n",
        "truth,predicted,p_COVID-19,p_value\nCOVID-19,covid19,.9,7\nb,COVID-19,.6,7\nb,B,.1,7\n",
    ],
)
def test_a_table_as_people_save_it_scores_as_the_clean_one(text):
    clean = "truth,predicted,p_COVID-19\nCOVID-19,COVID-19,0.9\nb,COVID-19,0.6\nb,b,0.1\n"
    assert score(read_predictions(text.encode())) == score(read_predictions(clean.encode()))


def test_numbered_classes_match_whether_or_not_they_were_saved_as_floats():
    assert score(read_predictions(b"truth,predicted\n0,0.0\n1,1.0\n"))["accuracy"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,predicted\na,a\n", "no column “truth”.*label, predicted"),
        ("truth,predicted\na,a\nb,\n", "Line 3: predicted"),
        ("truth,predicted,p_a\na,a,93\n", "Line 2: p_a is “93”.*from 0 to 1"),
        ("truth,Truth,predicted\na,a,a\n", "Two columns mean “truth”"),
        ("truth,predicted\na,a\nNA,a\n", "Line 3: truth is “NA”"),
        ("truth,predicted\n", "no predictions"),
        ("truth,predicted\n" + "".join(f"a,0.{n}\n" for n in range(200)), "must be names"),
        ("truth,predicted,true_boxes,boxes\na,a,[1],[]\n", "not a list of boxes"),
    ],
    ids=range(8),
)
def test_a_bad_table_names_its_fault(text, message):
    with pytest.raises(CxrError, match=message):
        score(read_predictions(text.encode()))
