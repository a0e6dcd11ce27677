import json

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from cxr_phantoms import write_phantoms
from cxrcore.datasets import Box
from cxrcore.metrics.agreement import (
    Opinion,
    agreement,
    cohen_kappa,
    fleiss_kappa,
    match_boxes,
    observed_agreement,
)

# The worked example of Wikipedia's "Fleiss' kappa": how 14 raters put 10 subjects in 5 categories.
FOURTEEN_RATERS = [
    [0, 0, 0, 0, 14],
    [0, 2, 6, 4, 2],
    [0, 0, 3, 5, 6],
    [0, 3, 9, 2, 0],
    [2, 2, 8, 1, 1],
    [7, 7, 0, 0, 0],
    [3, 2, 6, 3, 0],
    [2, 5, 3, 2, 2],
    [6, 5, 2, 1, 0],
    [0, 2, 2, 3, 7],
]


def says(reader, *labels, boxes=()):
    return Opinion(reader, frozenset(labels), tuple(Box(labels[0], xyxy) for xyxy in boxes))


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abc")), min_size=1))
def test_cohens_kappa_equals_scikit_learns(ratings):
    assume(len({rating for pair in ratings for rating in pair}) > 1)
    assert cohen_kappa(ratings) == pytest.approx(cohen_kappa_score(*zip(*ratings, strict=True)))


def test_fleiss_kappa_gives_the_published_figures():
    ratings = [np.repeat(range(5), counts).tolist() for counts in FOURTEEN_RATERS]
    assert observed_agreement(ratings) == pytest.approx(0.378, abs=5e-4)
    assert fleiss_kappa(ratings) == pytest.approx(0.210, abs=5e-4)


@pytest.mark.parametrize("kappa", [cohen_kappa, fleiss_kappa])
def test_kappa_is_undefined_when_only_one_category_is_used(kappa):
    assert kappa([["a", "a"]] * 7) is None


def test_boxes_pair_off_within_their_class_and_by_best_overlap():
    these = [
        Box("Mass", (0, 0, 10, 10)),
        Box("Mass", (0, 0, 10, 20)),
        Box("Nodule", (50, 0, 60, 9)),
    ]
    those = [Box("Mass", (0, 0, 10, 16)), Box("Mass", (50, 0, 60, 9))]
    assert match_boxes(these, those) == [(1, 0, pytest.approx(0.8))]


def test_two_readers_get_cohens_kappa_in_whatever_order_they_are_listed():
    first, second = "AAABBBAB", "AABBBBBA"
    images = [[says("ana", a), says("bo", b)] for a, b in zip(first, second, strict=True)]
    images[2].reverse()
    found = agreement([*images, [says("cy", "A")]])
    assert (found["method"], found["readers"], found["images"]) == ("cohen", ["ana", "bo"], 8)
    assert found["kappa"] == pytest.approx(cohen_kappa_score(list(first), list(second)))
    assert found["mean_iou"] is None


def test_images_may_have_different_readers_and_numbers_of_them():
    found = agreement(
        [
            [says("ana", "A"), says("bo", "A"), says("cy", "B")],
            [says("bo", "B"), says("di", "B")],
        ]
    )
    observed, chance = (1 / 3 + 1) / 2, (1 / 3) ** 2 + (2 / 3) ** 2
    assert found["method"] == "fleiss"
    assert found["kappa"] == pytest.approx((observed - chance) / (1 - chance))


def test_cxr_inspect_reports_agreement_when_labels_name_readers(tmp_path, cxr):
    write_phantoms(tmp_path, 3, size=128, boxes=True)
    one, two, three = sorted(path.name for path in tmp_path.glob("images/*"))
    assert json.loads(cxr("inspect", tmp_path, "--json").stdout)["agreement"] is None

    (tmp_path / "labels.csv").write_text(
        "image,patient,label,x_min,y_min,x_max,y_max,reader\n"
        f"{one},1,Mass,10,10,50,50,ana\n{one},1,Mass,10,10,50,40,bo\n"
        f"{two},2,No finding,,,,,ana\n{two},2,No finding,,,,,bo\n"
        f"{three},3,Mass,60,60,90,90,ana\n{three},3,No finding,,,,,bo\n"
    )
    found = json.loads(cxr("inspect", tmp_path, "--json").stdout)["agreement"]
    assert found["kappa"] == pytest.approx(cohen_kappa_score([1, 0, 1], [1, 0, 0]))
    assert found["mean_iou"] == pytest.approx(0.75)
    assert (found["matched_boxes"], found["unmatched_boxes"]) == (1, 1)
