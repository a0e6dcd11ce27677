import math

import pytest
import timm
import torch
from hypothesis import given
from safetensors.torch import save_file

from cxr_yolov1.darknet23 import cxr_darknet23_tiny
from cxr_yolov1.grid import Grid, encode
from cxr_yolov1.soft_grid import SoftGrid
from cxrcore.errors import CxrError
from cxrcore.inference.bundle import ONNX
from cxrcore.inference.compiled import CompiledEngine
from cxrcore.network import EndToEnd
from cxrcore.training.export import export_onnx
from tests.plugins.boxes import assert_safe_under_autocast, boxes, build, convolutions, targets


def test_the_paper_preset_has_the_published_layers_and_1666_outputs():
    with torch.device("meta"):
        network = build("yolov1", "paper", classes=9)
        shapes = {network(torch.zeros(2, 1, side, side)).shape for side in (320, 448, 608)}
    kinds = [type(layer) for layer in network.modules()]
    dense = [layer for layer in network.modules() if isinstance(layer, torch.nn.Linear)]
    assert len(convolutions(network)) == kinds.count(torch.nn.BatchNorm2d) == 23
    assert kinds.count(torch.nn.MaxPool2d) == 5
    assert [layer.out_features for layer in dense] == [512, 4096, 1666]
    assert shapes == {(2, 7 * 7, 34)}


def test_the_backbone_is_an_ordinary_timm_classifier_too():
    model = timm.create_model("cxr_darknet23_tiny", num_classes=4)
    assert model(torch.rand(2, 3, 64, 64)).shape == (2, 4)


def perfect_output(box, label):
    """For two images, of which the second has the box."""
    (cell,), (geometry,) = encode(torch.tensor([box]))
    outputs = torch.zeros(2, 49, 28)
    outputs[1, cell, 10:14] = geometry
    outputs[1, cell, 14] = 1
    outputs[1, cell, 25 + label] = 30
    return outputs


@given(boxes())
def test_an_encoded_box_decodes_to_itself_and_costs_nothing(box):
    grid = Grid(perfect_output(box, label=2))
    candidates = grid.candidates()[1]
    best = candidates[candidates[:, 6].argmax()]
    assert best.tolist() == pytest.approx([*box, 0, 0, 1], abs=1e-5)
    assert grid.loss(targets((1, 2, box))) == pytest.approx(0, abs=1e-6)


def test_the_loss_equals_one_worked_by_hand():
    outputs = torch.zeros(1, 49, 28)
    outputs[0, 24, :5] = torch.tensor([0.5, 0.5, 0.5, 0.5, 0.75])  # the middle cell; side 0.25
    outputs[0, 3, 9] = 0.4  # a false alarm
    truth = targets((0, 1, [0.32, 0.32, 0.68, 0.68]), weights=(1.0, 3.0, 1.0))  # side 0.6²
    coordinates = 5 * 2 * (0.6 - 0.5) ** 2
    confidence = (0.75 - (0.25 / 0.36) ** 2) ** 2 + 0.5 * 0.4**2
    expected = coordinates + confidence + 3 * math.log(3)
    assert Grid(outputs).loss(truth) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("box", [[0.0, 0.9, 0.1, 1.0], [0.3, 0.2, 0.9, 0.7]])
def test_descending_the_soft_loss_makes_the_true_box_the_best_candidate(box):
    outputs = torch.zeros(2, 49, 28, requires_grad=True)
    optimizer = torch.optim.Rprop([outputs], 0.1)
    for _ in range(80):
        optimizer.zero_grad()
        SoftGrid(outputs).loss(targets((1, 2, box))).backward()
        optimizer.step()
    empty, candidates = SoftGrid(outputs.detach()).candidates()
    best = candidates[candidates[:, 6].argmax()]
    assert best[:4].tolist() == pytest.approx(box, abs=0.02)
    assert best[6] > 0.5
    assert empty[:, 4:].max() < 0.05


@pytest.mark.parametrize("head", ["dense", "convolutional"])
def test_each_head_is_safe_under_autocast(head):
    assert_safe_under_autocast(build("yolov1", head=head, image_size=64))


def test_no_output_of_the_dense_head_starts_dead():
    assert (build("yolov1", head="dense")(torch.rand(2, 1, 64, 64)) > 0).all()


@pytest.mark.parametrize("backbone", ["test_resnet", "test_vit", "swin_tiny_patch4_window7_224"])
def test_any_timm_backbone_can_be_frozen_under_the_grid(backbone):
    with torch.device("meta"):
        network = build("yolov1", backbone=backbone, freeze=True, image_size=224)
        assert network(network.stem(torch.zeros(2, 1, 224, 224))).shape == (2, 49, 28)


def test_multi_scale_training_is_refused_on_a_backbone_of_one_size():
    with pytest.raises(CxrError, match="multi_scale=false"):
        build("yolov1", backbone="test_vit", multi_scale=True)


def test_the_papers_network_takes_weights_from_a_file_and_has_none_without(tmp_path):
    state = cxr_darknet23_tiny().state_dict()
    save_file(state, tmp_path / "start.safetensors")
    network = build("yolov1", weights=str(tmp_path / "start.safetensors"))
    network.load_pretrained()
    grey = state["stages.0.0.0.weight"].sum(1, keepdim=True)
    assert torch.equal(convolutions(network)[0].weight, grey)
    with pytest.raises(CxrError, match="pretrained=false"):
        build("yolov1", pretrained=True).load_pretrained()


def test_the_grid_on_a_frozen_transformer_exports(tmp_path):
    network = build("yolov1", backbone="test_vit", freeze=True, image_size=64).eval()
    pixels = torch.randint(256, (1, 64, 64), dtype=torch.uint8)
    export_onnx(EndToEnd(network), pixels, tmp_path / ONNX)
    compiled = CompiledEngine.open(tmp_path, "float").run(pixels.numpy())
    assert compiled == pytest.approx(EndToEnd(network)(pixels).detach().numpy(), abs=1e-4)
