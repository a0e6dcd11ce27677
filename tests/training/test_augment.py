import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cxrcore.registry import get_plugin
from cxrcore.training import sampling
from cxrcore.training.augment import View, change_boxes, change_images, draw_change

RNG = np.random.default_rng(0)
VARIANTS = {"light": 7, "strong": 7, "shift": 7, "acquisition": 7, "paper-a": 22, "paper-b": 5}


@pytest.mark.parametrize("kind", VARIANTS)
@given(data=st.data(), flip=st.integers(0, 2), side=st.sampled_from([96, 128]))
def test_a_box_follows_the_pixels_that_it_was_drawn_around(kind, data, flip, side):
    x0, y0, width, height = (
        data.draw(st.integers(*span)) for span in [(46, 58)] * 2 + [(12, 24)] * 2
    )
    pixels = torch.zeros(1, 128, 128, dtype=torch.uint8)
    pixels[0, y0 : y0 + height, x0 : x0 + width] = 255
    view = View(0, flip, data.draw(st.integers(0, VARIANTS[kind] - 1)))
    change = draw_change(kind, view, np.random.default_rng(data.draw(st.integers(0, 999))))
    change = change._replace(hidden=(), gamma=1.0)
    rows, columns = np.nonzero(change_images(pixels, [change], side)[0, 0].numpy() > 0.5)
    boxes, kept = change_boxes(np.array([[x0, y0, x0 + width, y0 + height]]) / 128, change.matrix)
    assert kept.all()
    seen = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    np.testing.assert_allclose(boxes[0] * side, seen, atol=1.6)


def test_a_box_pushed_out_of_the_picture_is_dropped():
    doubled = draw_change("paper-b", View(0, variant=4), RNG).matrix
    _, kept = change_boxes(np.array([[0, 0, 0.2, 0.2], [0.05, 0.05, 0.95, 0.95]]), doubled)
    assert kept.tolist() == [False, True]


def test_shifting_blends_no_pixels():
    pixels = torch.randint(2, (1, 64, 64), dtype=torch.uint8) * 255
    changed = change_images(pixels, [draw_change("shift", View(0, variant=1), RNG)], 64)
    assert set(changed.unique().tolist()) == {0, 0.5, 1}


def test_paper_a_turns_917_images_into_2295_and_then_50490():
    labels = np.repeat(np.arange(9), [228, 126, 102, 107, 86, 60, 55, 84, 69])
    recipe = get_plugin("yolov1").recipe("paper", batch_size=18)
    views = sampling.balance(np.arange(917), labels, recipe)
    assert len(views) == 2295
    batches = sampling.draw_epoch(views, labels, recipe, RNG)
    assert sum(map(len, batches)) == 50_490
    assert {tuple(np.bincount(labels[[v.sample for v in batch]])) for batch in batches} == {
        (2,) * 9
    }


@pytest.mark.parametrize(("kind", "count"), [("paper-a", 22), ("paper-b", 5)])
def test_a_papers_variants_all_differ(kind, count):
    matrices = [draw_change(kind, View(0, variant=v), RNG).matrix for v in range(count)]
    assert len(np.unique(np.round(matrices, 6) + 0, axis=0)) == count


def test_multi_scale_draws_320_to_608_every_ten_batches():
    sides = np.array(sampling.draw_sides(2000, get_plugin("yolov1").recipe("paper"), RNG))
    assert set(sides) == set(range(320, 609, 32))
    assert (sides.reshape(-1, 10) == sides[::10, None]).all()


def test_class_weights_equal_scikit_learns():
    from sklearn.utils.class_weight import compute_class_weight

    labels = np.repeat([0, 1, 2], [5, 20, 75])
    oracle = compute_class_weight("balanced", classes=np.arange(3), y=labels)
    np.testing.assert_allclose(sampling.class_weights(labels, 3), oracle)
