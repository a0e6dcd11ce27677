import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from sklearn.kernel_ridge import KernelRidge

from cxr_timm import classifier
from cxrcore.datasets import read_dataset
from cxrcore.errors import CxrError
from cxrcore.inference.predictor import Predictor
from cxrcore.metrics.predictions import read_predictions
from cxrcore.network import Targets
from cxrcore.registry import get_plugin
from cxrcore.studies.plan import plan_study
from cxrcore.studies.run import run_fold
from tests.plugins.boxes import assert_safe_under_autocast, build

TINY_VIT = {"backbone": "test_vit", "freeze": True, "image_size": 96}


def solved(features, labels):
    network = build("timm-classifier", **TINY_VIT)
    nothing = torch.zeros(0)
    batches = [
        (rows, Targets(torch.ones(3), truth, nothing, nothing, nothing, 0 * truth))
        for rows, truth in zip(features.split(32), labels.split(32), strict=True)
    ]
    network.solve(lambda: batches)
    return network


def clusters(count):
    generator = torch.Generator().manual_seed(0)
    width = build("timm-classifier", **TINY_VIT).stem.width
    labels = torch.arange(count) % 3
    centres = torch.randn(3, width, generator=generator)
    return centres[labels] + 2 * torch.randn(count, width, generator=generator), labels


def test_the_kernel_head_equals_scikit_learns_kernel_ridge():
    features, labels = clusters(120)
    network = solved(features[:90], labels[:90])
    points = network._project(features).numpy()
    oracle = KernelRidge(alpha=classifier.RIDGE, kernel="rbf", gamma=1)
    oracle.fit(points[:90], np.eye(3)[labels[:90]] - 1 / 3)
    scores = network(features[90:]) / classifier.LOGIT_SCALE
    np.testing.assert_allclose(scores, oracle.predict(points[90:]) + 1 / 3, atol=1e-3)


def test_more_examples_than_landmarks_still_fit(monkeypatch):
    monkeypatch.setattr(classifier, "LANDMARKS", 24)
    features, labels = clusters(200)
    network = solved(features[:150], labels[:150])
    assert network(features[150:]).argmax(1).tolist() == labels[150:].tolist()


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("backbone", ["mobilenetv2_100", "vgg11", "resnet18", "test_convnext"])
def test_convolutional_backbones_fit_frozen_or_whole(backbone, freeze):
    network = build("timm-classifier", backbone=backbone, freeze=freeze, image_size=224).eval()
    images = torch.rand(1, 1, 224, 224)
    assert network(network.stem(images) if freeze else images).shape == (1, 3)


def test_the_detector_is_safe_under_autocast():
    assert_safe_under_autocast(build("timm-detector"))


@pytest.mark.parametrize("model", ["timm-classifier", "timm-detector"])
def test_frozen_features_are_computed_once_and_served_alike(model, boxed_phantoms, tmp_path):
    dataset, stages = read_dataset(boxed_phantoms), []
    for number, epochs in enumerate((2, 3)):
        study = plan_study(dataset, get_plugin(model).recipe("smoke", epochs=epochs, **TINY_VIT))
        stages.append([])
        run_fold(study, 1, tmp_path / str(number), lambda p: stages[-1].append(p.stage))
    assert ["Computing features" in seen for seen in stages] == [True, False]
    stored = read_predictions(tmp_path / "1" / "predictions.csv").iloc[0]
    served = Predictor(tmp_path / "1").score_samples([study.samples[study.folds[0].test[0]]])[0]
    expected = {name: stored[f"p_{name}"] for name in study.classes}
    assert served.probabilities == pytest.approx(expected, abs=0.1)


def test_weights_come_from_a_local_file(tmp_path):
    donor = timm.create_model("test_vit").state_dict()
    save_file(donor, path := tmp_path / "vit.safetensors")
    network = build("timm-classifier", **TINY_VIT, weights=str(path))
    network.load_pretrained()
    loaded = network.stem.backbone.state_dict()
    assert loaded["blocks.0.attn.qkv.weight"].equal(donor["blocks.0.attn.qkv.weight"])
    grey = donor["patch_embed.proj.weight"].sum(1, keepdim=True)
    torch.testing.assert_close(loaded["patch_embed.proj.weight"], grey)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["weights.pt", "weights.safetensors"])
def test_a_pickle_offered_as_weights_is_refused_unread(name, tmp_path):
    torch.save(Trap(tmp_path / "sprung"), tmp_path / name)
    with pytest.raises(CxrError, match="safetensors"):
        build("timm-classifier", weights=str(tmp_path / name)).load_pretrained()
    assert not (tmp_path / "sprung").exists()


def test_missing_weights_are_an_error_and_not_a_random_start():
    with pytest.raises(CxrError, match="pretrained=false"):
        build("darkcovidnet", pretrained=True).load_pretrained()
