import json
import shutil

import pytest
from PIL import Image

from cxr_phantoms import write_phantoms


@pytest.fixture
def elsewhere(tmp_path):
    return write_phantoms(tmp_path / "elsewhere", 12, seed=7)


@pytest.mark.parametrize("run", ["classifier_run", "detector_run"])
def test_score_recomputes_a_runs_report_from_its_predictions(run, cxr, request):
    folder = request.getfixturevalue(run)
    scored = json.loads(cxr("score", folder / "predictions.csv", "--json").stdout)
    report = json.loads((folder / "report.json").read_text())
    assert {"accuracy", "classes", "detection"} <= scored.keys()
    assert scored == {key: report[key] for key in scored} | {"notes": scored["notes"]}
    assert (scored["detection"] is None) == (run == "classifier_run")


def test_score_prints_named_figures_and_keeps_names_as_text(cxr, tmp_path):
    (path := tmp_path / "answers.csv").write_text("truth,predicted\n[red]a,[red]a\nb,[red]a\n")
    shown = cxr("score", path, "--html", tmp_path / "new/scores.html").stdout
    assert "Overall accuracy        50.0%" in shown
    assert "[red]a" in shown
    assert "undefined" in shown
    assert "Each class against the rest" in (tmp_path / "new/scores.html").read_text()


def test_score_warns_of_patients_in_several_folds(cxr, tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("image,patient,fold,truth,predicted\nx,1,1,a,a\ny,1,2,a,a\nz,2,2,b,a\n")
    assert "Split by image: 1 patient" in cxr("score", path).stdout


def test_audit_prints_a_verdict_for_each_class(cxr, tmp_path):
    marked = write_phantoms(tmp_path / "marked", 48, size=96, corner_mark="COVID-19")
    classes = json.loads(cxr("audit", marked, "--json").stdout)["classes"]
    shortcuts = {name: own["shortcut"] for name, own in classes.items()}
    assert shortcuts == {"COVID-19": True, "No finding": False, "Pneumonia": False}
    assert "COVID-19 can be told" in cxr("audit", marked, "--html", tmp_path / "a.html").stdout
    assert "The audit found a shortcut" in (tmp_path / "a.html").read_text()


def test_evaluate_leaves_out_a_resized_copy_of_a_training_image(
    cxr, classifier_run, phantoms, elsewhere, tmp_path
):
    original = min((phantoms / "COVID-19").iterdir())
    Image.open(original).resize((200, 200)).save(elsewhere / "COVID-19" / "copy.jpg", quality=90)
    saved = tmp_path / "answers.csv"
    result = cxr("evaluate", classifier_run / "final", elsewhere, "--json", "--predictions", saved)
    metrics = json.loads(result.stdout)
    assert (metrics["images"], metrics["overlap"]["copies"]) == (12, 1)
    assert "overlapped the training data" in result.stderr
    assert json.loads(cxr("score", saved, "--json").stdout)["classes"] == metrics["classes"]


def test_a_bundle_on_its_own_still_knows_its_training_images(
    cxr, classifier_run, phantoms, tmp_path
):
    bundle = shutil.copytree(classifier_run / "final", tmp_path / "bundle")
    shown = " ".join(cxr("evaluate", bundle, phantoms).stdout.split())
    assert "These scores are not a test" in shown
    assert "cropped copies were not looked for" in shown


def test_evaluate_sets_a_detector_beside_the_typical_box(cxr, detector_run, tmp_path):
    data = write_phantoms(tmp_path / "elsewhere", 12, seed=7, boxes=True)
    result = cxr("evaluate", detector_run / "final", data, "--json", "--html", tmp_path / "e.html")
    metrics = json.loads(result.stdout)
    assert metrics["overlap"]["images"] == 0
    assert metrics["detection"]["baseline"]["hit_rate"].keys() == {"0.1", "0.3", "0.5"}
    assert "Typical box" in (tmp_path / "e.html").read_text()
