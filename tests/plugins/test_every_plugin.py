"""What holds for every model in the registry, so that a new plugin is covered at once."""

import numpy as np
import pytest
import torch

from cxr_phantoms import write_phantoms
from cxrcore.datasets import read_dataset
from cxrcore.imaging import read_radiograph
from cxrcore.inference.predictor import Predictor
from cxrcore.metrics import score
from cxrcore.metrics.predictions import read_predictions, to_table
from cxrcore.registry import discover
from cxrcore.studies.plan import plan_study
from cxrcore.studies.run import run_fold

DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


@pytest.fixture(scope="module")
def dataset(once):
    return read_dataset(once("90-phantoms", lambda folder: write_phantoms(folder, 90, boxes=True)))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("plugin", discover().plugins.values(), ids=lambda plugin: plugin.name)
def test_it_learns_the_phantoms_and_its_bundle_answers_alike(plugin, device, dataset, tmp_path):
    study = plan_study(dataset, plugin.recipe("smoke", folds=3, epochs=16, device=device))
    run_fold(study, 1, tmp_path)
    stored = read_predictions(tmp_path / "predictions.csv")
    metrics = score(stored)
    assert metrics["accuracy"] >= 0.8
    if plugin.task == "detection":
        assert metrics["detection"]["hit_rate"]["0.3"] >= 0.85

    predictor = Predictor(tmp_path, device=device)
    tested = [study.samples[index] for index in study.folds[0].test]
    served = to_table(predictor.score_samples(tested))
    columns = [f"p_{name}" for name in study.classes]
    tolerance = 0.01 if device == "cpu" else 0.15  # a GPU serves in bfloat16
    np.testing.assert_allclose(served[columns], stored[columns], atol=tolerance)

    pixels = predictor.prepare(read_radiograph(tested[0].file)).pixels[None]
    eager = Predictor(tmp_path, predictor.card.model_copy(update={"compiled": "none"}))
    np.testing.assert_allclose(eager.probabilities(pixels)[0], stored[columns].iloc[0], atol=0.01)


@pytest.mark.parametrize("preset", ["paper", "default"])
@pytest.mark.parametrize("plugin", discover().plugins.values(), ids=lambda plugin: plugin.name)
def test_its_presets_build(plugin, preset):
    network = plugin.build(plugin.recipe(preset), 3)
    assert (network.stem is not None) == plugin.recipe(preset).freeze
