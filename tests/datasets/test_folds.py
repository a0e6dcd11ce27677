from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cxrcore.datasets.folds import final_fold, linked_groups, make_folds
from cxrcore.errors import CxrError
from tests.datasets.build import sample

OPTIONS = {"split": "patient", "validation": 0.125, "seed": 0}


def cohort(seed, sizes=(60, 25, 6)):
    """Patients with one to five images, and a few copies that link the commonest class's."""
    random = np.random.default_rng(seed)
    return [
        sample(
            f"{label}-{patient}-{visit}",
            f"class {label}",
            patient=f"{label}-{patient}",
            source=f"site {patient % 2}",
            duplicate_group=f"copy {patient // 2}" if label == visit == 0 and patient < 8 else "",
        )
        for label, size in enumerate(sizes)
        for patient in range(size)
        for visit in range(random.integers(1, 6))
    ]


@given(st.integers(0, 999), st.integers(2, 5), st.sampled_from(["patient", "image", "source"]))
def test_parts_never_share_a_patient_or_a_copy(seed, count, split):
    samples = cohort(seed)
    folds = make_folds(samples, folds=count, split=split, validation=0.125, seed=seed)
    assert sorted(i for fold in folds for i in fold.test) == list(range(len(samples)))
    for fold in folds:
        parts = [[samples[i] for i in part] for part in (fold.train, fold.validation, fold.test)]
        for field in ["duplicate_group"] + ["patient"] * (split != "image"):
            seen = Counter(
                key for part in parts for key in {getattr(s, field) for s in part} if key
            )
            assert max(seen.values()) == 1
        assert [len({s.labels for s in part}) for part in parts] == [3, 3, 3]


def test_folds_are_stratified_and_follow_the_seed():
    samples = cohort(0, (300, 100, 40))
    folds = make_folds(samples, folds=5, **OPTIONS)
    totals = Counter(s.labels for s in samples)
    for fold in folds:
        for part, share in ((fold.test, 0.2), (fold.validation, 0.1)):
            for label, count in Counter(samples[i].labels for i in part).items():
                assert count == pytest.approx(totals[label] * share, abs=4)
    assert folds == make_folds(samples, folds=5, **OPTIONS)
    other = make_folds(samples, folds=5, **OPTIONS | {"seed": 1})
    assert len(set(other[0].test) & set(folds[0].test)) < len(folds[0].test) / 2


def test_the_final_fold_tests_nothing():
    fold = final_fold(cohort(0), **OPTIONS)
    assert (fold.number, fold.test) == (0, ())
    assert sorted(fold.train + fold.validation) == list(range(len(cohort(0))))


def test_a_class_with_fewer_patients_than_folds():
    with pytest.raises(CxrError, match="“class 1” has 4"):
        make_folds(cohort(0, (20, 4)), folds=5, **OPTIONS)


def test_a_copy_links_two_patients():
    samples = [
        sample("a", patient="north/1"),
        sample("b", patient="north/1", duplicate_group="g"),
        sample("c", patient="south/1"),
        sample("d", patient="south/2", duplicate_group="g"),
    ]
    assert linked_groups(samples) == [0, 0, 1, 0]
