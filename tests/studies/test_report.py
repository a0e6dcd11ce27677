import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from sklearn import metrics as sk

from cxrcore.datasets.geometry import iou
from cxrcore.datasets.model import Dataset
from cxrcore.metrics.predictions import to_table
from cxrcore.studies import pages
from cxrcore.studies.figures import figures
from cxrcore.studies.report import build_report, card_results
from cxrcore.studies.sheet import Cell, Table
from cxrcore.studies.tables import tables
from tests.metrics.made_up import (
    CLASSES,
    answers,
    audited,
    classifier_table,
    dataset,
    detector_answers,
    sample,
    study,
)


@pytest.fixture(scope="module")
def table():
    return classifier_table()


@pytest.fixture(scope="module")
def report(table):
    return build_report(study(preset="paper"), table, audited())


@pytest.fixture(scope="module")
def boxed():
    made = detector_answers()
    return made, build_report(study(), to_table(made), audited())


def traces(report, key):
    return [trace for trace in figures(report)[key].spec["data"] if trace["name"]]


def test_the_report_is_json_and_does_not_grow_with_the_predictions(report, table):
    many = table.sample(20_000, replace=True, random_state=0)
    many.loc[:, "p_COVID-19"] = np.random.default_rng(0).random(len(many))
    large = build_report(study(), many, audited())
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert len(json.dumps(large)) < 1.2 * len(json.dumps(report))


def test_every_figure_is_valid_plotly(report, boxed):
    found = figures(report) | figures(boxed[1])
    assert len(found) == 11
    for figure in found.values():
        assert go.Figure(figure.spec).layout.height > 100


def test_the_figures_of_a_classifier_equal_a_recomputation(report, table):
    true, p = table["truth"] == "COVID-19", table["p_COVID-19"]
    roc, precision = traces(report, "roc")[0], traces(report, "precision_recall")[0]
    assert roc["name"] == f"COVID-19 ({sk.roc_auc_score(true, p):.3f})"
    assert sk.auc(roc["x"], roc["y"]) == pytest.approx(sk.roc_auc_score(true, p), abs=0.003)
    assert np.diff(precision["x"]) @ precision["y"][1:] == pytest.approx(
        sk.average_precision_score(true, p), abs=0.01
    )
    assert traces(report, "calibration")[0]["y"][0] == round(true[p <= 0.1].mean(), 4)
    sensitivity, specificity, *_ = traces(report, "threshold")
    assert sensitivity["y"][30] == round((p[true] >= 0.3).mean(), 4)
    assert specificity["y"][30] == round((p[~true] < 0.3).mean(), 4)
    right = (table["truth"] == table["predicted"]).groupby(table["source"]).mean()
    assert traces(report, "subgroups")[0]["x"][:2] == pytest.approx(right.tolist())
    cells = figures(report)["confusion"].spec["layout"]["annotations"]
    matrix = sk.confusion_matrix(table["truth"], table["predicted"])
    assert [int(cell["text"]) for cell in cells] == [matrix[c["y"], c["x"]] for c in cells]
    rim, model = traces(report, "audit")
    assert (rim["x"][0], model["x"][0]) == (0.99, pytest.approx(sk.roc_auc_score(true, p)))


def test_the_figures_of_a_detector_equal_a_recomputation(boxed):
    made, report = boxed
    rows = []
    for answer in (one for one in made if one.sample.boxes):
        label, lesions = answer.sample.labels[0], [box.xyxy for box in answer.sample.boxes]
        top = max((box for box in answer.boxes if box.label == label), key=lambda box: box.score)
        rows.append((label, iou(top.xyxy, lesions).max(), max(box.score for box in answer.boxes)))
    labels, overlaps, scores = map(pd.Series, zip(*rows, strict=True))
    edges = np.arange(21) / 20
    model, baseline = traces(report, "hit_rates")
    assert model["x"] == pytest.approx((overlaps >= 0.3).groupby(labels).mean().tolist())
    assert baseline["name"] == "Typical box"
    assert traces(report, "iou")[0]["y"] == np.histogram(overlaps, edges)[0].tolist()
    stacked = np.sum([trace["y"] for trace in traces(report, "confidence")], axis=0)
    assert stacked.tolist() == np.histogram(scores, edges)[0].tolist()
    froc = traces(report, "froc")[0]
    assert froc["y"][froc["x"].index(0.5)] == round(report["detection"]["froc"]["0.5"], 4)


def test_a_split_by_image_is_labelled_everywhere(table):
    report = build_report(study(split="image"), table, audited())
    for one in tables(report).values():
        assert "by image" in one.csv()
        assert "split by image" in one.latex().replace(r"\\", " ")  # headers are wrapped
    assert all("Split by image" in json.dumps(one.spec) for one in figures(report).values())
    assert "Split by image" in pages.results_html(report)
    assert "Split by image" in pages.model_card_html(report)
    assert any("split by image" in limit for limit in report["limits"])
    assert card_results(report)["split"] == "image"


def test_no_accuracy_goes_unnamed(report):
    text = pages.results_html(report) + pages.model_card_html(report)
    text = re.sub(r"<script.*?</script>|<[^>]+>", " ", str(text), flags=re.S).lower()
    assert set(re.findall(r"(\S+)\s+accuracy", text)) == {"overall", "one-against-rest"}


def test_the_report_says_what_was_left_out_and_what_limits_the_model(table):
    data = Dataset((*dataset().samples, sample(90, *CLASSES), sample(92, *CLASSES), sample(94)))
    report = build_report(study(data), table[table["fold"] < 3], audited())
    assert report["notes"][:2] == [
        "Left out 3 images or rows: Several findings on one image (2); Unlabelled (1).",
        "Only 2 of 5 folds are scored.",
    ]
    assert "COVID-19 can be told from the outer rim alone" in report["limits"][0]
    assert "Unlabelled: 1" in pages.model_card_html(report)


def test_claims_appear_beside_the_paper_preset_only(report, table):
    assert "99.5%" in tables(report)["claims"].latex().replace("\\%", "%")
    assert "claims" not in tables(build_report(study(), table, audited()))


def test_a_study_without_folds_still_has_a_report():
    report = build_report(study(folds=0), None, audited())
    assert "The model was not cross-validated." in report["limits"]
    assert "No scores" in pages.results_html(report)
    assert "Not cross-validated" in pages.model_card_html(report)


def test_a_detector_of_one_class_has_a_report():
    table = to_table(detector_answers(20, ("Mass",)))
    report = build_report(study(), table, audited(("Mass",)))
    assert report["classes"]["Mass"]["specificity"] is None
    assert "Hit rate at IoU 0.3" in pages.results_html(report)


def test_an_external_set_is_scored_without_the_patients_it_shares(table):
    outside = list(answers(100))  # the first 60 are the study's own
    planned = replace(study(), external=tuple(answer.sample for answer in outside))
    external = to_table(replace(answer, fold=fold) for fold in (1, 2) for answer in outside)
    report = build_report(planned, table, audited(), external)
    new = to_table(outside[60:])
    assert report["external"]["overlap"]["images"] == 60
    assert report["external"]["models"] == 2
    assert report["external"]["accuracy"] == pytest.approx(
        (new["truth"] == new["predicted"]).mean()
    )
    assert "60 images of 100 overlapped" in pages.results_html(report)
    assert not tables(report)["external_classes"].by_image


def test_a_tables_csv_holds_the_unrounded_figures(report):
    saved = pd.read_csv(io.StringIO(tables(report)["classes"].csv()), index_col="Class")
    row = saved.loc["COVID-19"]
    assert row["AUC"] == pytest.approx(report["classes"]["COVID-19"]["auc"])
    assert [row["AUC low"], row["AUC high"]] == report["intervals"]["classes"]["COVID-19"]["auc"]


def test_names_stay_text_in_downloads_and_undefined_is_not_zero():
    one = Table(
        "T", "", ["Class", "PPV"], [["=SUM(A1)", Cell(None)], [r"[\input{a}] 5%", Cell(0.5)]]
    )
    assert "'=SUM(A1),undefined" in one.csv()
    assert r"{[}\textbackslash{}input\{a\}{]} 5\% & 50.0\% \\" in one.latex()


def test_latex_puts_an_interval_under_its_value_to_fit_the_page():
    latex = Table("T", "", ["Class", "PPV"], [["a", Cell(0.5, interval=(0.4, 0.6))]]).latex()
    assert "a & 50.0\\% \\\\\n & \\scriptsize 40.0--60.0 \\\\" in latex
    assert latex.count("{") == latex.count("}")
