import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from cxrcore.metrics import score
from cxrcore.metrics.summary import summarise
from tests.metrics.made_up import CLASSES, classifier_table


def from_matrix(counts, labels):
    pairs = [(truth, predicted) for truth in labels for predicted in labels]
    return pd.DataFrame(np.repeat(pairs, np.ravel(counts), axis=0), columns=["truth", "predicted"])


def test_paper_b_table_9():
    labels = ["COVID-19", "normal", "pneumonia"]
    found = score(from_matrix([[191, 0, 3], [0, 555, 28], [1, 100, 2164]], labels))

    def percent(measure):
        return [round(100 * found["classes"][name][measure], 2) for name in labels]

    def across(measure):
        return [100 * part for part in found["across_classes"][measure].values()]

    assert round(100 * found["accuracy"], 2) == 95.66
    assert percent("accuracy") == [99.87, 95.79, 95.66]
    assert percent("sensitivity") == [98.45, 95.20, 95.54]
    assert percent("precision") == [99.48, 84.73, 98.59]
    assert across("accuracy") == pytest.approx([97.11, 2.71], abs=0.005)
    assert across("sensitivity") == pytest.approx([96.40, 2.02], abs=0.01)
    assert across("specificity") == pytest.approx([97.30, 2.61], abs=0.01)
    assert across("precision") == pytest.approx([94.27, 9.36], abs=0.01)
    assert across("f1") == pytest.approx([95.22, 5.56], abs=0.01)


@pytest.mark.parametrize(("count", "digits"), [(40, 1), (300, 2), (2000, 6)])
def test_every_measure_equals_scikit_learns(count, digits):
    table = classifier_table(count, digits=digits, seed=count)
    found = score(table)
    truth, predicted = table["truth"], table["predicted"]
    assert found["accuracy"] == pytest.approx(sk.accuracy_score(truth, predicted))
    assert found["mcc"] == pytest.approx(sk.matthews_corrcoef(truth, predicted))
    assert found["confusion"]["counts"] == sk.confusion_matrix(truth, predicted).tolist()
    for name in CLASSES:
        true, called, p = truth == name, predicted == name, table[f"p_{name}"]
        expected = {
            "sensitivity": sk.recall_score(true, called),
            "specificity": sk.recall_score(~true, ~called),
            "precision": sk.precision_score(true, called),
            "npv": sk.precision_score(~true, ~called),
            "f1": sk.f1_score(true, called),
            "mcc": sk.matthews_corrcoef(true, called),
            "accuracy": sk.accuracy_score(true, called),
            "auc": sk.roc_auc_score(true, p),
            "average_precision": sk.average_precision_score(true, p),
        }
        assert {key: found["classes"][name][key] for key in expected} == pytest.approx(expected)
    indicators, scores = pd.get_dummies(truth), table[[f"p_{name}" for name in CLASSES]]
    for kind in ("macro", "weighted"):
        *expected, _ = sk.precision_recall_fscore_support(truth, predicted, average=kind)
        assert [found[kind][key] for key in ("precision", "sensitivity", "f1")] == pytest.approx(
            expected
        )
        assert found[kind]["auc"] == pytest.approx(
            sk.roc_auc_score(indicators, scores, average=kind)
        )


def test_an_undefined_value_is_none_and_stays_out_of_means():
    found = score(from_matrix([[3, 0, 1], [2, 0, 0], [0, 0, 0]], ["a", "never said", "never true"]))
    assert found["classes"]["never said"]["precision"] is None
    assert found["classes"]["never said"]["mcc"] is None
    assert found["classes"]["never true"]["sensitivity"] is None
    assert found["classes"]["a"]["auc"] is None
    assert found["macro"]["sensitivity"] == pytest.approx((3 / 4 + 0) / 2)
    json.dumps(found, allow_nan=False)


def test_a_class_that_never_occurs_does_not_lift_the_mean_accuracy():
    table = classifier_table()
    assert score(table.assign(p_Absent=0.0))["macro"] == pytest.approx(score(table)["macro"])


def test_folds_and_their_interval_are_paper_bs():
    table = classifier_table()
    found = score(table)
    each = (table["truth"] == table["predicted"]).groupby(table["fold"]).mean()
    assert [fold["accuracy"] for fold in found["folds"]] == pytest.approx(each.tolist())
    assert found["across_folds"]["accuracy"] == pytest.approx(
        {"mean": each.mean(), "margin": 1.96 * each.std() / 5**0.5}
    )


def test_intervals_agree_with_a_plain_bootstrap_over_patients():
    table = classifier_table(400)
    rows = list(table.groupby("patient").indices.values())
    right = (table["truth"] == table["predicted"]).to_numpy()
    true, p = (table["truth"] == "COVID-19").to_numpy(), table["p_COVID-19"].to_numpy()
    random = np.random.default_rng(1)
    draws = [np.concatenate([rows[i] for i in random.integers(200, size=200)]) for _ in range(400)]
    found = score(table)["intervals"]
    plain = [(right[at].mean(), sk.roc_auc_score(true[at], p[at])) for at in draws]
    accuracy, auc = np.percentile(plain, [2.5, 97.5], axis=0).T
    assert found["accuracy"] == pytest.approx(accuracy, abs=0.012)
    assert found["classes"]["COVID-19"]["auc"] == pytest.approx(auc, abs=0.012)


def test_more_copies_of_a_patient_or_another_row_order_change_no_interval():
    table = classifier_table(100)
    repeated = pd.concat([table] * 5).sample(frac=1, random_state=0)
    assert score(repeated)["intervals"] == score(table)["intervals"]


def test_a_perfect_score_on_a_few_images_claims_no_interval():
    assert score(from_matrix([[3, 0], [0, 3]], ["a", "b"]))["intervals"]["accuracy"] is None


def test_patients_in_several_folds_are_counted_unless_the_test_set_is_fixed():
    table = classifier_table(100)
    assert score(table)["split_patients"] == 0
    assert score(table.assign(fold=np.arange(100) % 5))["split_patients"] == 50
    assert score(table.assign(fold=np.arange(100) % 2))["split_patients"] == 50
    assert score(pd.concat([table.assign(fold=n) for n in (1, 2)]))["split_patients"] == 0


def test_subgroups_equal_a_recomputation():
    table = classifier_table()
    found = score(table)["subgroups"]
    right = table["truth"] == table["predicted"]
    assert found.keys() == {"source", "sex", "age"}
    assert [own["group"] for own in found["sex"]] == ["F", "M", "unknown"]
    women, adults = found["sex"][0], found["age"][1]
    assert women["accuracy"] == pytest.approx(right[table["sex"] == "F"].mean())
    ill = (table["sex"] == "F") & (table["truth"] == "COVID-19")
    assert women["sensitivity"]["COVID-19"] == pytest.approx(right[ill].mean())
    assert (adults["group"], adults["images"]) == ("18 to 39", table["age"].between(18, 39).sum())


def test_curves_equal_scikit_learns_and_stay_small():
    table = classifier_table(2000, digits=3)
    curves = summarise(table, curves=True)["curves"]["classes"]["COVID-19"]
    true, p = table["truth"] == "COVID-19", table["p_COVID-19"]

    def points(x, y):
        return set(zip(np.round(x, 4), np.round(y, 4), strict=True))

    alarms, sensitivity, _ = sk.roc_curve(true, p, drop_intermediate=False)
    precision, recall, _ = sk.precision_recall_curve(true, p)
    observed, stated = calibration_curve(true, p, n_bins=10)
    assert len(curves["roc"]["x"]) <= 150
    assert points(**curves["roc"]) <= points(alarms, sensitivity)
    assert sk.auc(curves["roc"]["x"], curves["roc"]["y"]) == pytest.approx(
        sk.roc_auc_score(true, p), 1e-3
    )
    assert points(**curves["precision_recall"]) <= points(recall, precision)
    assert curves["calibration"]["x"] == pytest.approx(stated, abs=1e-4)
    assert curves["calibration"]["y"] == pytest.approx(observed, abs=1e-4)
    assert curves["thresholds"]["tp"] == [(p[true] >= step / 100).sum() for step in range(101)]
    assert curves["thresholds"]["fp"] == [(p[~true] >= step / 100).sum() for step in range(101)]
