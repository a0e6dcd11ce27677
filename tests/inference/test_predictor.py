import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import batched_nms

from cxr_phantoms import phantom
from cxrcore.errors import CxrError
from cxrcore.inference.answers import answer, decide
from cxrcore.inference.bundle import read_card
from cxrcore.inference.predictor import Predictor
from cxrcore.inference.preprocess import prepare, to_fractions, to_pixels
from cxrcore.recipe import Recipe


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


@pytest.fixture(scope="module")
def detector(detector_run):
    return Predictor(detector_run / "final")


def test_boxes_are_in_the_sent_images_pixels(detector):
    pixels, _ = phantom(901, "Pneumonia", 256)
    small = detector.predict(png(pixels)).boxes[0]
    large = detector.predict(png(cv2.resize(pixels, (768, 1024)))).boxes[0]
    np.testing.assert_allclose(np.array(large.xyxy) / [3, 4, 3, 4], small.xyxy, atol=4)


def test_min_score_zero_gives_each_classs_best_box(detector):
    data = png(phantom(902, "No finding", 256)[0])
    assert detector.predict(data, min_score=0.99).boxes == []
    found = {box.label for box in detector.predict(data, min_score=0).boxes}
    assert found == {"COVID-19", "Pneumonia"}


def test_one_bad_file_does_not_stop_a_batch(detector):
    noise = np.random.default_rng(0).integers(0, 255, (256, 256), np.uint8)
    chest = png(phantom(903, "COVID-19", 256)[0])
    files = [("cut", chest[:900]), ("noise", png(noise)), ("chest", chest), ("gone", "/no/such")]
    results = list(detector.predict_many(files))
    assert [result.status for result in results] == ["error", "rejected", "ok", "error"]
    assert [bool(result.reason) for result in results] == [not result.label for result in results]
    assert sum(results[2].probabilities.values()) == pytest.approx(1, abs=1e-5)


def test_alone_in_a_batch_or_from_threads_the_answer_is_the_same(classifier_run, phantoms):
    predictor, paths = Predictor(classifier_run / "final"), sorted(phantoms.glob("*/*"))[::5]
    alone = [predictor.predict(path) for path in paths]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(predictor.predict, paths)) == alone
    assert list(predictor.predict_many((str(path), path) for path in paths)) == alone


def test_serving_imports_neither_torch_nor_django(classifier_run, phantoms):
    script = (
        "import sys; from cxrcore.inference.predictor import Predictor;"
        "result = Predictor(sys.argv[1]).predict(sys.argv[2]);"
        "print(result.status, {'torch', 'django'} & {*sys.modules})"
    )
    command = [sys.executable, "-c", script, classifier_run / "final", next(phantoms.glob("*/*"))]
    assert subprocess.check_output(command, text=True) == "ok set()\n"


@given(seed=st.integers(0, 999))
def test_suppression_equals_torchvisions(detector, seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 0.3, (12, 2))
    boxes = np.hstack([corners, corners + rng.uniform(0.3, 0.6, (12, 2))]).astype(np.float32)
    scores = rng.uniform(0.01, 1, (12, 2)).astype(np.float32)
    found = answer(detector.card, np.hstack([boxes, scores]), np.array([0, 0, 99, 99]), 0).boxes
    flat = torch.tensor(scores).flatten()
    kept = batched_nms(torch.tensor(boxes).repeat_interleave(2, 0), flat, torch.arange(24) % 2, 0.5)
    assert [box.score for box in found] == pytest.approx(flat[kept].tolist(), abs=1e-6)


def test_a_close_call_or_a_weak_box_is_unclear(detector):
    card = detector.card.model_copy(update={"calibration": (1, -5), "min_confidence": 0.5})

    def call(*scores):
        return answer(card, np.array([[0, 0, 1, 1, *scores]]), np.array([0, 0, 9, 9]), 0)[:2]

    assert call(0.9, 0.1) == ("COVID-19", False)
    assert call(0.8, 0.85) == ("Pneumonia", True)
    assert call(0.4, 0.01) == ("COVID-19", True)
    assert call(0.0001, 0.0001) == ("No finding", False)


def test_a_threshold_decides_before_the_likeliest_class():
    probabilities = {"COVID-19": 0.2, "Normal": 0.5, "Pneumonia": 0.3}
    assert decide(probabilities, {}) == "Normal"
    assert decide(probabilities, {"COVID-19": 0.15}) == "COVID-19"
    assert decide(probabilities, {"Normal": 0.9}) == "Pneumonia"


@given(border=st.lists(st.integers(8, 60), min_size=4, max_size=4))
def test_cropped_margins_are_undone_for_boxes(border):
    top, bottom, left, right = border
    picture = np.random.default_rng(0).integers(60, 255, (200, 150), np.uint8)
    padded = np.pad(picture, ((top, bottom), (left, right)))
    frame = prepare(padded, Recipe(model="any", crop_margins=True)).frame
    whole = np.array([[left, top, left + 150, top + 200]])
    np.testing.assert_allclose(to_fractions(whole, frame), [[0, 0, 1, 1]], atol=0.03)
    np.testing.assert_allclose(to_pixels(to_fractions(whole, frame), frame), whole, atol=1e-3)


def test_a_folder_that_is_no_whole_bundle_is_explained(classifier_run, tmp_path):
    with pytest.raises(CxrError, match=r"not a model bundle.*final"):
        Predictor(classifier_run)
    bundle = shutil.copytree(classifier_run / "final", tmp_path / "copy")
    (bundle / "model.onnx").write_bytes(b"half")
    with pytest.raises(CxrError, match="damaged"):
        Predictor(bundle)
    (bundle / "card.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(CxrError, match="newer cxrlab"):
        read_card(bundle)
