import json

import numpy as np
import pytest

from cxrcore.metrics.predictions import to_table
from cxrcore.studies.comparison import compare
from cxrcore.studies.pages import comparison_html
from cxrcore.studies.report import build_report
from tests.metrics.made_up import audited, classifier_table, detector_answers, study


def entry(name, table, **changes):
    return name, build_report(study(**changes), table, audited()), table


def test_a_paired_interval_sees_a_gain_that_separate_intervals_hide():
    weak, strong = classifier_table(600, skill=1.5), classifier_table(600, skill=1.7)
    reordered = strong.sample(frac=1, random_state=0)
    first, second = compare([entry("weak", weak), entry("strong", reordered)])["experiments"]
    gain = second["difference"]["accuracy"]
    assert gain["value"] == pytest.approx(second["accuracy"] - first["accuracy"])
    assert second["intervals"]["accuracy"][0] < first["intervals"]["accuracy"][1]

    right = [(table["truth"] == table["predicted"]).astype(int) for table in (weak, strong)]
    by_patient = (right[1] - right[0]).groupby(weak["patient"]).mean().to_numpy()
    plain = np.random.default_rng(1).choice(by_patient, (2000, 300)).mean(axis=1)
    assert gain["interval"] == pytest.approx(np.percentile(plain, [2.5, 97.5]), abs=0.004)
    assert gain["interval"][0] > 0


def test_other_folds_labels_or_images_are_not_paired():
    table = classifier_table(100)
    comparison = compare(
        [
            entry("first", table),
            entry("other folds", table.assign(fold=table["fold"] % 5 + 1), split="image"),
            entry("other labels", table.replace({"truth": {"Pneumonia": "COVID-19"}})),
            entry("fewer", table[:80]),
            entry("no folds", None, folds=0),
        ]
    )
    assert not any(own["difference"] for own in comparison["experiments"])
    page = comparison_html(json.loads(json.dumps(comparison, allow_nan=False)))
    assert "Not paired" in page
    assert "other folds (split by image)" in page


def test_detectors_are_also_compared_on_their_boxes():
    model = to_table(detector_answers(60))
    blind = model.assign(boxes=model["typical_boxes"])
    comparison = compare([entry("model", model, preset="paper"), entry("blind", blind)])
    boxes = comparison["experiments"][0]["detection"]
    assert comparison["experiments"][1]["difference"]["hit_rate"]["value"] == pytest.approx(
        boxes["baseline"]["hit_rate"]["0.3"] - boxes["hit_rate"]["0.3"]
    )
    assert "model, beside its paper" in comparison_html(comparison)
