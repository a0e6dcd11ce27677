import json
from types import SimpleNamespace

import numpy as np
import pytest

from cxrcore.inference.bundle import read_card
from cxrcore.training.calibration import fit_calibration
from cxrcore.training.export import same_answers


def test_lower_precision_must_keep_the_labels_and_every_sensitivity():
    truth = np.repeat([0, 1], 500)
    exact = truth.copy()
    exact[:10] = 1
    mended, spoilt, reshuffled = exact.copy(), exact.copy(), exact.copy()
    mended[:2], spoilt[-1], reshuffled[:10] = 0, 0, 0
    verdicts = [same_answers(exact, other, truth) for other in (exact, mended, spoilt, reshuffled)]
    assert verdicts == [True, True, False, False]


def test_int8_can_be_forced_and_still_answers(cxr, phantoms, tmp_path):
    options = ["--model=cnn10", "--preset=smoke", "--folds=0", "--set=precision=int8", "--json"]
    assert json.loads(cxr("train", phantoms, "--out", tmp_path, *options).stdout)
    assert read_card(tmp_path / "final").compiled == "int8"
    results = json.loads(
        cxr("predict", tmp_path / "final", phantoms / "Pneumonia", "--json").stdout
    )
    assert [result["label"] for result in results].count("Pneumonia") >= 18


def test_calibration_undoes_overconfidence(classifier_run):
    card, rng = read_card(classifier_run / "final"), np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 3))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    samples = [SimpleNamespace(labels=(card.classes[index],)) for index in truth]
    assert fit_calibration(card, 4 * logits, samples)[0] == pytest.approx(1 / 4, rel=0.08)
