import pytest
import torch

from cxrcore.errors import CxrError
from tests.plugins.boxes import assert_safe_under_autocast, build, targets

TRUTH = [(1, 2, [0.125, 0.25, 0.5, 0.75]), (0, 0, [0.5, 0.5, 1.0, 1.0])]


def test_it_is_safe_under_autocast():
    assert_safe_under_autocast(build("faster-rcnn"))


def test_the_loss_equals_torchvisions_own():
    network = build("faster-rcnn")
    outputs = network(torch.rand(2, 1, 64, 64))
    torch.manual_seed(1)  # both stages sample their examples
    ours = network.loss(outputs, targets(*TRUTH))

    truth = [
        {"boxes": 64 * torch.tensor([box]), "labels": torch.tensor([label + 1])}
        for _, label, box in sorted(TRUTH)
    ]
    torch.manual_seed(1)
    proposals, first = network.detector.rpn(outputs.images, outputs.maps, truth)
    _, second = network.detector.roi_heads(outputs.maps, proposals, [(64, 64)] * 2, truth)
    torch.testing.assert_close(ours, sum((first | second).values()))


@torch.no_grad()
def test_the_best_box_equals_torchvisions_own():
    network = build("faster-rcnn").eval()
    outputs = network(torch.rand(2, 1, 64, 64))
    proposals, _ = network.detector.rpn(outputs.images, outputs.maps)
    detections, _ = network.detector.roi_heads(outputs.maps, proposals, [(64, 64)] * 2)
    for ours, theirs in zip(network.decode(outputs), detections, strict=True):
        best = ours[ours[:, 4:].amax(1).argmax()]
        torch.testing.assert_close(64 * best[:4].clamp(0, 1), theirs["boxes"][0])
        torch.testing.assert_close(best[4 + theirs["labels"][0] - 1], theirs["scores"][0])


def test_the_paper_preset_has_a_four_level_pyramid():
    with torch.device("meta"):
        maps = build("faster-rcnn", "paper")(torch.zeros(1, 1, 416, 416)).maps
    assert [level.shape[1:3] for level in maps.values()] == [(256, n) for n in (104, 52, 26, 13)]


def test_a_backbone_without_a_pyramid_is_refused():
    with pytest.raises(CxrError, match="convolutional backbone"):
        build("faster-rcnn", backbone="test_vit")
