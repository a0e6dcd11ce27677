from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from cxrcore.datasets.model import Box
from cxrcore.metrics import score
from cxrcore.metrics.predictions import Prediction, to_table
from cxrcore.metrics.typical import place_boxes, typical_boxes
from tests.metrics.made_up import detector_answers, sample

FINDINGS = ["Mass", "Nodule"]
LEFT, RIGHT = (0, 0, 40, 40), (60, 0, 100, 40)


def coco_precisions(answers, ious):
    def rows(boxes_of):
        return [
            {
                "image_id": image,
                "category_id": FINDINGS.index(box.label),
                "bbox": [x0, y0, x1 - x0, y1 - y0],
                "area": (x1 - x0) * (y1 - y0),
                "score": box.score,
                "iscrowd": 0,
            }
            for image, answer in enumerate(answers)
            for box in boxes_of(answer)
            for x0, y0, x1, y1 in [box.xyxy]
        ]

    truth = COCO()
    truth.dataset = {
        "images": [{"id": image} for image in range(len(answers))],
        "categories": [{"id": 0}, {"id": 1}],
        "annotations": [row | {"id": n} for n, row in enumerate(rows(lambda a: a.sample.boxes), 1)],
    }
    truth.createIndex()
    coco = COCOeval(truth, truth.loadRes(rows(lambda answer: answer.boxes)), "bbox")
    coco.params.iouThrs = np.array(ious)
    coco.evaluate()
    coco.accumulate()
    return coco.eval["precision"][:, :, :, 0, -1].mean(axis=1)


@pytest.mark.parametrize("seed", range(3))
def test_average_precision_equals_pycocotools(seed):
    answers = detector_answers(80, seed=seed)
    found = score(to_table(answers))["detection"]
    each = coco_precisions(answers, [0.1, 0.3, *np.linspace(0.5, 0.95, 10)])
    expected = {"0.1": each[0], "0.3": each[1], "0.5": each[2], "0.5:0.95": each[2:].mean(axis=0)}
    for iou, precisions in expected.items():
        assert [found["classes"][name]["ap"][iou] for name in FINDINGS] == pytest.approx(precisions)
        assert found["map"][iou] == pytest.approx(precisions.mean())


def detections(*images):
    answers = []
    for at, (lesions, boxes) in enumerate(images):
        labels = sorted({label for label, _ in lesions}) or ["No finding"]
        one = sample(at, *labels, boxes=tuple(Box(*lesion) for lesion in lesions))
        answers.append(Prediction(one, 1, "Mass", {}, False, [Box(*box) for box in boxes]))
    return score(to_table(answers))["detection"]


def test_the_hit_rate_is_the_true_classs_top_box_as_a_mean_of_classes():
    found = detections(
        ([("Mass", LEFT)], [("Nodule", RIGHT, 0.9), ("Mass", LEFT, 0.01)]),
        ([("Mass", LEFT)], [("Mass", RIGHT, 0.9), ("Mass", LEFT, 0.8)]),
        ([("Mass", LEFT), ("Mass", RIGHT)], [("Mass", (60, 0, 100, 16), 0.9)]),
        ([("Mass", LEFT)], []),
        ([("Nodule", LEFT)], [("Nodule", LEFT, 0.5)]),
    )
    assert found["classes"]["Mass"]["hit_rate"] == {"0.1": 0.5, "0.3": 0.5, "0.5": 0.25}
    assert found["hit_rate"] == {"0.1": 0.75, "0.3": 0.75, "0.5": 0.625}


def test_paper_as_rule_takes_the_one_top_box_at_its_two_bars():
    found = detections(
        ([("Mass", LEFT)], [("Mass", (0, 0, 40, 18), 0.10)]),  # both bars, just
        ([("Mass", LEFT)], [("Mass", (0, 0, 40, 17), 0.9)]),
        ([("Mass", LEFT)], [("Mass", LEFT, 0.09)]),
        ([("Mass", LEFT)], [("Mass", LEFT, 0.5), ("Nodule", RIGHT, 0.6)]),
        ([("Mass", LEFT)], [("Nodule", LEFT, 0.6)]),  # the right place under the wrong name
        ([], [("Mass", LEFT, 0.9)]),
    )
    assert (found["paper_a"], found["paper_a_right_class"]) == (2 / 5, 1 / 5)


def test_froc_counts_false_boxes_on_normal_images_too():
    found = detections(
        ([("Mass", LEFT), ("Mass", RIGHT)], [("Mass", LEFT, 0.9), ("Mass", RIGHT, 0.2)]),
        ([], [("Mass", LEFT, 0.8), ("Mass", RIGHT, 0.3)]),
    )
    assert found["froc"] == {"0.125": 0.5, "0.25": 0.5, "0.5": 0.5, "1": 1, "2": 1, "4": 1}


def test_the_typical_box_is_the_most_central_one_and_scales_with_the_image():
    corners = [(10, 10, 50, 50), (12, 12, 52, 52), (14, 14, 54, 54), (80, 80, 90, 90)]
    samples = [sample(at, "Mass", boxes=(Box("Mass", box),)) for at, box in enumerate(corners)]
    spots = tuple(Box("Common but scattered", (at, 0, at + 5, 5)) for at in range(0, 90, 10))
    typical = typical_boxes([sample(9, "Common but scattered", boxes=spots), *samples])
    best, scattered = place_boxes(typical, replace(samples[0], width=200))
    assert (best.label, best.xyxy) == ("Mass", pytest.approx((24, 12, 104, 52)))
    assert best.score > scattered.score


def test_the_baseline_is_scored_as_a_model_that_drew_its_boxes_would_be():
    answers = detector_answers()
    baseline = score(to_table(answers))["detection"]["baseline"]
    blind = score(to_table(replace(a, boxes=a.typical_boxes) for a in answers))["detection"]
    assert 0 < baseline["hit_rate"]["0.3"] < 0.8
    for key in ("hit_rate", "paper_a", "froc"):
        assert baseline[key] == blind[key]
