import math
import os
import subprocess
import sys

import pytest
import timm
import torch
from hypothesis import given
from safetensors.torch import save_file
from torchvision.ops import box_convert

from cxr_yolov3.anchor_head import AnchorHead
from cxr_yolov3.configs import DARKNET53
from cxr_yolov3.library import DetectionModel
from cxrcore.errors import CxrError
from tests.plugins.boxes import assert_safe_under_autocast, boxes, build, convolutions, targets


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    """The paper's network for COCO's 80 classes, and the file that it will take weights from."""
    weights = tmp_path_factory.mktemp("weights") / "darknet53.safetensors"
    yield build("yolov3", "paper", classes=80, weights=str(weights)).eval(), weights
    weights.unlink(missing_ok=True)


def test_the_paper_preset_is_yolov3_to_the_last_weight(paper):
    network, _ = paper
    colour_kernels = 2 * 32 * 3 * 3
    assert len(convolutions(network.yolo.model[:11])) == 52
    assert len(convolutions(network)) == 75
    assert sum(weights.numel() for weights in network.parameters()) + colour_kernels == 61_949_149


def test_timms_darknet53_maps_onto_the_backbone_with_equal_output(paper):
    network, weights = paper
    source = timm.create_model("darknet53").eval()
    for layer in source.modules():  # timm starts residual branches at zero, which would hide them
        if isinstance(layer, torch.nn.BatchNorm2d):
            for values in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
                torch.nn.init.uniform_(values, 0.2, 0.5)
    save_file(source.state_dict(), weights)
    network.load_pretrained()
    grey = torch.randn(1, 1, 64, 64)
    with torch.no_grad():
        expected = source.forward_features(grey.expand(-1, 3, -1, -1))
        found = network.yolo.model[:11](grey)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5 * expected.abs().max())


def test_stock_ultralytics_loads_the_config():
    model = DetectionModel(str(DARKNET53), verbose=False)
    assert model.stride.tolist() == [8, 16, 32]
    assert model.model[0].act.negative_slope == 0.01


def empty_slots():
    head = AnchorHead([1, 1, 1], num_classes=3)
    slots = head([torch.zeros(2, 1, side, side) for side in (52, 26, 13)])
    return head, slots._replace(logits=torch.zeros_like(slots.logits))


@given(boxes())
def test_the_slot_that_the_loss_trains_can_decode_to_the_true_box(box):
    head, slots = empty_slots()
    truth = targets((1, 2, box))
    logits = slots.logits.requires_grad_()
    head.loss(slots, truth).backward()
    ((image, slot),) = (logits.grad[..., 4] < 0).nonzero().tolist()

    centre, size = box_convert(truth.boxes[0], "xyxy", "cxcywh").chunk(2)
    offset = centre * slots.sides[slot] - slots.cells[slot]
    logits.data[..., 4:] = -30
    logits.data[image, slot, :2] = offset.logit(1e-6)
    logits.data[image, slot, 2:4] = (size / head.sizes[slots.anchors[slot]]).log()
    logits.data[image, slot, [4, 7]] = 30
    assert head.decode(slots)[1, slot].tolist() == pytest.approx([*box, 0, 0, 1], abs=1e-4)
    assert head.loss(slots, truth).item() == pytest.approx(0, abs=1e-5)


def test_a_chest_box_goes_to_the_largest_anchor_and_its_neighbours_are_left_alone():
    head, slots = empty_slots()
    logits = slots.logits.requires_grad_()
    head.loss(slots, targets((0, 0, [0.05, 0.05, 0.95, 0.95]))).backward()
    pull = logits.grad[0, :, 4]
    owner = pull.argmin()
    assert (slots.anchors[owner], slots.cells[owner].tolist()) == (8, [6, 6])
    assert pull[owner + 3] == 0  # the same anchor, one cell to the right
    assert (logits.grad[1, :, 4] > 0).all()


def test_an_image_without_boxes_pays_for_each_of_its_10647_slots():
    head, slots = empty_slots()
    assert head.loss(slots, targets()) == pytest.approx(10_647 * math.log(2), rel=1e-4)


@pytest.mark.parametrize("head", ["anchor", "ultralytics"])
def test_each_head_is_safe_under_autocast(head):
    assert_safe_under_autocast(build("yolov3", head=head))


@pytest.mark.parametrize("backbone", ["darknet53-tiny", "yolov10n", "yolo26n"])
def test_decoding_equals_ultralytics_own(backbone):
    network = build("yolov3", backbone=backbone)
    images = torch.rand(2, 1, 64, 64)
    with torch.no_grad():
        for _ in range(10):  # until batch norm lets the image through
            network(images)
        ours = network.decode(network.eval()(images))
        theirs = network.yolo.eval()((images - network.mean) / network.deviation)[0].mT
    corners = box_convert(theirs[..., :4], "cxcywh", "xyxy") / 64
    torch.testing.assert_close(ours, torch.cat([corners, theirs[..., 4:]], dim=-1))


@pytest.mark.parametrize("name", ["mine.yaml", "yolov8n.pt", "yolov8n-seg", "rtdetr-l", ""])
def test_only_the_detectors_that_ultralytics_ships_can_be_named(name, tmp_path, monkeypatch):
    (tmp_path / "mine.yaml").write_bytes(DARKNET53.read_bytes())
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CxrError, match=r"no backbone .* yolov8n"):
        build("yolov3", backbone=name)


def test_a_config_without_public_weights_never_starts_at_random_silently():
    with pytest.raises(CxrError, match="pretrained=false"):
        build("yolov3", pretrained=True).load_pretrained()


SIDE_EFFECTS = """
import os, sys
import cv2, numpy, torch, torchvision, PIL.Image, cxrcore

def state():
    return (dict(os.environ), PIL.Image.open, torch.save, cv2.imread, cv2.getNumThreads(),
            torch.get_num_threads(), numpy.get_printoptions(), str(torch.arange(100.0)))

def refuse(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        os._exit(3)

before = state()
sys.addaudithook(refuse)
from cxr_yolov3 import plugin
plugin.build(plugin.recipe("smoke"), 3)
assert state() == before
"""


def test_building_a_model_leaves_the_process_and_the_home_folder_as_they_were(tmp_path):
    # In a plain process, because Ultralytics behaves itself under pytest.
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", SIDE_EFFECTS], env=environment, cwd=tmp_path, capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert list(tmp_path.iterdir()) == []


def test_a_small_lesion_in_a_small_input_is_learned_from_the_first_step():
    network = build("yolov3")
    outputs = network(torch.rand(2, 1, 64, 64))
    outputs["boxes"].retain_grad()
    network.loss(outputs, targets((0, 1, [0.4, 0.4, 0.6, 0.6]))).backward()
    assert outputs["boxes"].grad.abs().max() > 0.01
