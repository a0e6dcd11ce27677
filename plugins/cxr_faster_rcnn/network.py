"""torchvision's Faster R-CNN takes its truth in `forward`. Here its stages run one by one instead:
the feature pyramid in `forward`, and proposals and regions in `loss` and `decode`."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FasterRCNN, FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.roi_heads import fastrcnn_loss
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign

from cxrcore.errors import CxrError
from cxrcore.network import Network, Targets
from cxrcore.pretrained import Standardise, create_backbone, load_backbone
from cxrcore.recipe import Recipe


class Size(NamedTuple):
    strides: tuple[int, ...]
    channels: int
    pooled: int  # the side of a region's features
    hidden: int
    proposals: int  # for each image, in training
    sampled: int  # those of them that the second stage learns from
    kept: int  # proposals for each image, in prediction


SIZES = {
    "standard": Size((4, 8, 16, 32), 256, 7, 1024, 2000, 512, 300),
    "light": Size((8, 16, 32), 64, 5, 256, 200, 32, 32),
}
ANCHOR_STRIDES = (3, 6, 12)  # anchors' sides, in strides of their level
ANCHOR_RATIOS = (0.5, 1.0, 2.0)


class Pyramid(nn.Module):
    def __init__(self, name: str, size: Size) -> None:
        super().__init__()
        levels = tuple(range(-len(size.strides), 0))
        self.backbone = create_backbone(name, features_only=True, out_indices=levels)
        features = self.backbone.feature_info
        if tuple(features.reduction()) != size.strides or self.backbone.pretrained_cfg.get(
            "fixed_input_size"
        ):
            raise CxrError(
                f"faster-rcnn needs a convolutional backbone with strides {size.strides}, "
                f"which {name} is not. Try resnet18.a1_in1k."
            )
        self.standardise = Standardise(self.backbone)
        self.names = [str(stride) for stride in size.strides]
        self.out_channels = size.channels
        self.fpn = FeaturePyramidNetwork(features.channels(), size.channels)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        maps = self.backbone(self.standardise(images))
        return self.fpn(dict(zip(self.names, maps, strict=True)))


class Features(NamedTuple):
    images: ImageList
    maps: dict[str, Tensor]

    @property
    def side(self) -> int:
        return self.images.tensors.shape[-1]


class FasterRcnn(Network):
    exportable = False  # its proposals are chosen image by image, in Python

    def __init__(self, recipe: Recipe, num_classes: int) -> None:
        super().__init__()
        self.recipe = recipe
        self.size = size = SIZES[recipe.head]
        pyramid = Pyramid(recipe.backbone, size)
        self.detector = FasterRCNN(
            pyramid,
            rpn_anchor_generator=AnchorGenerator(
                [[stride * side for side in ANCHOR_STRIDES] for stride in size.strides],
                [ANCHOR_RATIOS] * len(size.strides),
            ),
            rpn_pre_nms_top_n_train=size.proposals,
            rpn_post_nms_top_n_train=size.proposals,
            rpn_pre_nms_top_n_test=size.proposals // 2,
            rpn_post_nms_top_n_test=size.kept,
            box_roi_pool=MultiScaleRoIAlign(pyramid.names, size.pooled, sampling_ratio=2),
            box_head=TwoMLPHead(size.channels * size.pooled**2, size.hidden),
            box_predictor=FastRCNNPredictor(size.hidden, 1 + num_classes),  # 0 is background
            box_batch_size_per_image=size.sampled,
        )

    def load_pretrained(self) -> None:
        load_backbone(self.detector.backbone.backbone, self.recipe)

    def forward(self, images: Tensor) -> Features:
        # Anchors take the maps' type, and bfloat16 cannot hold pixel coordinates.
        maps = {name: level.float() for name, level in self.detector.backbone(images).items()}
        return Features(ImageList(images, [(images.shape[2], images.shape[3])] * len(images)), maps)

    def loss(self, outputs: Features, targets: Targets) -> Tensor:
        truth = _by_image(targets, len(outputs.images.tensors), outputs.side)
        with torch.autocast(targets.boxes.device.type, enabled=False):
            proposals, proposal_losses = self._propose(outputs, truth)
            regions = self.detector.roi_heads.select_training_samples(proposals, truth)
            proposals, _, labels, wanted_shifts = regions
            logits, shifts = self._classify(outputs, proposals)
            _, box_loss = fastrcnn_loss(logits, shifts, labels, wanted_shifts)
            weights = pad(targets.class_weights, (1, 0), value=1.0)
            class_loss = cross_entropy(logits, torch.cat(labels), weights, reduction="none").mean()
        return class_loss + box_loss + sum(proposal_losses.values())

    def decode(self, outputs: Features) -> Tensor:
        """Each proposal once for each class, because each class shifts it in its own way."""
        with torch.autocast(outputs.images.tensors.device.type, enabled=False):
            proposals, _ = self._propose(outputs, None)
            logits, shifts = self._classify(outputs, proposals)
            boxes = self.detector.roi_heads.box_coder.decode(shifts, proposals)[:, 1:]
        rows = torch.cat([boxes / outputs.side, logits.softmax(1)[:, 1:].diag_embed()], dim=2)
        by_image = rows.split([len(found) for found in proposals])
        padded = [pad(found, (0, 0, 0, 0, 0, self.size.kept - len(found))) for found in by_image]
        return torch.stack(padded).flatten(1, 2)

    def _propose(self, features: Features, truth: list[dict[str, Tensor]] | None) -> Any:
        # This flag alone decides whether torchvision computes a loss, which validation needs too.
        self.detector.rpn.training = truth is not None
        return self.detector.rpn(features.images, features.maps, truth)

    def _classify(self, features: Features, proposals: list[Tensor]) -> tuple[Tensor, Tensor]:
        heads = self.detector.roi_heads
        pooled = heads.box_roi_pool(features.maps, proposals, features.images.image_sizes)
        return heads.box_predictor(heads.box_head(pooled))


def _by_image(targets: Targets, images: int, side: int) -> list[dict[str, Tensor]]:
    order = targets.box_images.argsort(stable=True)
    counts = targets.box_images.bincount(minlength=images).tolist()
    boxes = (targets.boxes[order] * side).split(counts)
    labels = (targets.box_labels[order] + 1).split(counts)
    return [{"boxes": some, "labels": theirs} for some, theirs in zip(boxes, labels, strict=True)]
