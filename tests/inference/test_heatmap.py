from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from cxrcore.imaging import read_radiograph
from cxrcore.inference.heatmap import heat_map, heat_map_png
from cxrcore.inference.predictor import Predictor


class SpotFinder:
    """A model whose reasoning is known: the more white pixels, the likelier "spot"."""

    card = SimpleNamespace(classes=("none", "spot"))

    def __init__(self, frame):
        self.frame = frame

    def prepare(self, radiograph):
        x0, y0, x1, y1 = self.frame
        crop = cv2.resize(radiograph.display()[y0:y1, x0:x1], (64, 64))
        return SimpleNamespace(pixels=crop, frame=self.frame)

    def probabilities(self, pixels):
        spot = 1 / (1 + np.exp(1 - (pixels > 200).sum(axis=(1, 2)) / 4))
        return np.stack([1 - spot, spot], axis=1)


def with_spot(x, y):
    pixels = np.zeros((400, 800), np.uint8)
    cv2.circle(pixels, (x, y), 15, 255, -1)
    return read_radiograph(cv2.imencode(".png", pixels)[1].tobytes())


@pytest.mark.parametrize("frame", [(0, 0, 800, 400), (400, 0, 800, 400)])
@pytest.mark.parametrize(("x", "y"), [(570, 120), (770, 380), (430, 270)])
def test_the_hottest_place_is_what_the_model_looks_at(frame, x, y):
    heat = heat_map(SpotFinder(frame), with_spot(x, y), "spot")

    assert heat.shape == (128, 256)
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    assert abs(column * 800 / 256 - x) < (frame[2] - frame[0]) / 8
    assert abs(row * 400 / 128 - y) < 400 / 8
    assert not heat[:, : frame[0] * 256 // 800].any()


def test_evidence_against_a_class_is_not_shown_as_evidence_for_it():
    heat = heat_map(SpotFinder((0, 0, 800, 400)), with_spot(570, 120), "none")

    overlay = cv2.imdecode(np.frombuffer(heat_map_png(heat), np.uint8), cv2.IMREAD_UNCHANGED)
    assert overlay.shape == (128, 256, 4)
    assert not overlay[..., 3].any()


@pytest.mark.parametrize("run", ["classifier_run", "detector_run"])
def test_both_kinds_of_model_have_a_heat_map(run, request, phantoms):
    predictor = Predictor(request.getfixturevalue(run) / "final")
    radiograph = read_radiograph(min((phantoms / "Pneumonia").iterdir()))

    heats = [heat_map(predictor, radiograph, label) for label in predictor.card.classes]

    assert 0 < np.max(heats) <= 1
    assert np.min(heats) >= 0
