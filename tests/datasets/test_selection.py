import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask

from cxrcore.datasets import Box, Dataset
from cxrcore.datasets.geometry import fuse, iou
from cxrcore.datasets.labels import class_key
from cxrcore.datasets.selection import select
from cxrcore.errors import CxrError
from tests.datasets.build import sample

BOXLESS = (sample("flu", "Flu"), sample("well", "No Finding"), sample("blank"))
DATA = Dataset((sample("both", "Flu", "Mass", boxes=(Box("Mass", (1, 1, 9, 9)),)), *BOXLESS))


def chosen(dataset=DATA, **options):
    selection = select(dataset, **options)
    assert len(selection.samples) + len(selection.excluded) == len(dataset.samples)
    return {s.name: s.labels for s in selection.samples}


def test_a_classifier_leaves_out_unlabelled_images_and_several_findings():
    assert chosen(detection=False) == {"flu": ("Flu",), "well": ("No Finding",)}
    reasons = [item.reason for item in select(DATA, detection=False).excluded]
    assert reasons == ["Several findings on one image", "Unlabelled"]


@pytest.mark.parametrize("chest_boxes", [False, True])
def test_a_finding_with_no_box_is_no_negative(chest_boxes):
    assert chosen(detection=True, chest_boxes=chest_boxes) == {
        "both": ("Mass",),
        "well": ("No Finding",),
    }
    selection = select(DATA, detection=True)
    assert (selection.classes, selection.box_classes) == (("Mass", "No Finding"), ("Mass",))


def test_chest_boxes_stand_in_where_nothing_is_drawn():
    selection = select(Dataset(BOXLESS), detection=True, chest_boxes=True)
    assert selection.chest_boxes
    assert not select(Dataset(BOXLESS), detection=False, chest_boxes=True).chest_boxes
    assert selection.box_classes == ("Flu", "No Finding")
    assert selection.samples[0].boxes == (Box("Flu", (5, 4, 95, 76)),)
    with pytest.raises(CxrError, match="needs boxes"):
        select(Dataset(BOXLESS), detection=True)


def test_classes_are_merged_and_then_chosen_by_any_spelling():
    merge = {"no_findings": "Well", "*": "Ill"}
    assert chosen(detection=False, merge=merge) == {
        "both": ("Ill",),
        "flu": ("Ill",),
        "well": ("Well",),
    }
    assert chosen(detection=False, classes=["mass"]) == {"both": ("Mass",)}
    with pytest.raises(CxrError, match=r"no class “Cyst”.*Flu, Mass"):
        chosen(detection=False, classes=["Cyst"])


def test_names_that_only_look_alike_stay_apart():
    names = ["1-2", "12", "1.2", "-1", "1", "C+", "C-", "<b>", "b", "肺炎", "Non-COVID", "COVID"]
    assert len(set(map(class_key, names))) == len(names)


def test_readers_boxes_for_one_lesion_are_fused():
    drawn = [
        Box("Mass", (0, 0, 10, 10), reader="a"),
        Box("Mass", (0, 0, 10, 20), reader="a"),
        Box("Mass", (2, 0, 12, 10), reader="b"),
        Box("Cyst", (0, 0, 10, 10), reader="c"),
    ]
    assert [box.xyxy for box in fuse(drawn)] == [(1, 0, 11, 10), (0, 0, 10, 20), (0, 0, 10, 10)]


@given(st.lists(st.tuples(*[st.integers(1, 30)] * 4), min_size=1, max_size=5))
def test_iou_equals_pycocotools(sized):
    sized = np.array(sized, float)
    corners = np.c_[sized[:, :2], sized[:, :2] + sized[:, 2:]]
    assert iou(corners, corners) == pytest.approx(mask.iou(sized, sized, [0] * len(sized)))
