import json
import subprocess
import sys

import pandas as pd
import pytest

from cxr_phantoms import write_phantoms
from cxrcore.inference.bundle import read_card
from tests.support import wait_until

QUICK = ["--model=darkcovidnet", "--preset=smoke", "--folds=2", "--set=epochs=1", "--no-final"]


def test_a_run_tests_every_image_once_and_reports_on_those_predictions(classifier_run, phantoms):
    table = pd.read_csv(classifier_run / "predictions.csv")
    assert sorted(name.split("/")[-1] for name in table.image) == sorted(
        path.name for path in phantoms.glob("*/*")
    )
    assert (table.groupby("patient").fold.nunique() == 1).all()
    report = json.loads((classifier_run / "report.json").read_text())
    assert report["accuracy"] == pytest.approx((table.truth == table.predicted).mean())
    assert read_card(classifier_run / "final").results["accuracy"] == report["accuracy"]
    assert not list(classifier_run.glob("*/checkpoint*"))


def test_classes_merge_and_an_external_set_is_scored_by_every_fold(cxr, phantoms, tmp_path):
    other = write_phantoms(tmp_path / "other", 12, seed=77)
    merge = "--set=merge=COVID-19:COVID-19,*:Other"
    run = tmp_path / "run"
    report = json.loads(
        cxr("train", phantoms, "--out", run, *QUICK, merge, "--external", other, "--json").stdout
    )
    assert list(report["classes"]) == ["COVID-19", "Other"]
    assert pd.read_csv(run / "external.csv").fold.value_counts().to_dict() == {1: 12, 2: 12}
    assert not (run / "final").exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--model=yolov9000", "There is no model 'yolov9000'"),
        ("--set=epochs", "KEY=VALUE"),
        ("--set=merge=Pneumonia", "OLD:NEW"),
        ("--set=classes=Pneumonia", "two classes"),
        ("--set=classes=Pneumonia,Fracture", "Fracture"),
        ("--folds=20", "patients"),
        ("--set=freeze=true", "no backbone to freeze"),
    ],
)
def test_a_slip_is_one_message_and_leaves_the_folder_usable(
    cxr, phantoms, tmp_path, option, message
):
    result = cxr("train", phantoms, "--out", tmp_path, *QUICK, option)
    assert result.exit_code == 1
    assert message in result.stderr.splitlines()[-1]
    assert not list(tmp_path.glob("*/*"))


def test_a_run_that_failed_to_start_can_be_corrected(cxr, phantoms, tmp_path):
    assert cxr("train", phantoms, "--out", tmp_path, *QUICK, "--set=pretrained=true").exit_code
    assert cxr("train", phantoms, "--out", tmp_path, *QUICK).exit_code == 0


def test_another_run_or_other_files_are_never_overwritten(cxr, phantoms, classifier_run, tmp_path):
    result = cxr("train", phantoms, "--out", classifier_run, *QUICK)
    assert "holds a run with other model" in result.stderr
    (tmp_path / "thesis.txt").write_text("mine")
    assert "holds other files" in cxr("train", phantoms, "--out", tmp_path, *QUICK).stderr


@pytest.mark.services
def test_killed_in_mid_epoch_it_resumes_to_the_same_predictions(phantoms, tmp_path):
    def command(out):
        options = [*QUICK, "--set=epochs=8", "--set=device=cpu"]
        return [sys.executable, "-m", "cxrcore", "train", phantoms, "--out", out, *options]

    broken, unbroken = tmp_path / "broken", tmp_path / "unbroken"
    with subprocess.Popen(command(broken)) as process:
        wait_until((broken / "fold-1" / "checkpoint.safetensors").exists, 180)
        process.kill()
    assert not (broken / "fold-1" / "card.json").exists()
    for out in (broken, unbroken):
        subprocess.run(command(out), check=True)
    assert (broken / "predictions.csv").read_text() == (unbroken / "predictions.csv").read_text()


def test_a_detector_trained_on_labels_alone_is_not_scored_on_boxes(cxr, phantoms, tmp_path):
    options = [*QUICK, "--model=yolov3", "--json"]
    report = json.loads(cxr("train", phantoms, "--out", tmp_path, *options).stdout)
    assert (report["images"], report["detection"]) == (60, None)
    scored = json.loads(cxr("evaluate", tmp_path / "fold-1", phantoms, "--json").stdout)
    assert scored["detection"] is None
