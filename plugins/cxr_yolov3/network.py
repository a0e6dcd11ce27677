"""Ultralytics' `DetectionModel`, driven by core's loop, with either head."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torchvision.ops import box_convert

from cxr_yolov3.anchor_head import STRIDES, AnchorHead
from cxr_yolov3.configs import DARKNETS, find_config
from cxr_yolov3.library import (
    DEFAULT_CFG,
    DetectionModel,
    dist2bbox,
    make_anchors,
    v8DetectionLoss,
)
from cxr_yolov3.weights import load_backbone_layers
from cxrcore.errors import CxrError
from cxrcore.network import Network, Targets
from cxrcore.recipe import Recipe

IMAGENET_GREY = (0.449, 0.226)  # the mean and deviation that Darknet-53's weights expect


def build(recipe: Recipe, num_classes: int) -> Network:
    return (AnchorYolo if recipe.head == "anchor" else UltralyticsYolo)(recipe, num_classes)


class Yolo(Network):
    capturable = True

    def __init__(self, recipe: Recipe, num_classes: int) -> None:
        super().__init__()
        self.recipe = recipe
        config = find_config(recipe.backbone) | {"nc": num_classes}
        self.yolo = DetectionModel(config, ch=1, verbose=False)
        self.strides = [int(stride) for stride in self.yolo.stride]
        if recipe.image_size % self.strides[-1] or (recipe.multi_scale and self.strides[-1] > 32):
            raise CxrError(
                f"{recipe.backbone} needs an image_size that is a multiple of {self.strides[-1]}, "
                "and multi_scale=false."
            )
        darknet = recipe.backbone in DARKNETS
        self.mean, self.deviation = IMAGENET_GREY if darknet else (0.0, 1.0)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 0.1  # Ultralytics' 0.03 lags behind the weights in a short run
                if darknet:
                    module.eps = 1e-5

    @property
    def head(self) -> Any:
        return self.yolo.model[-1]

    def load_pretrained(self) -> None:
        load_backbone_layers(self.yolo.model[: len(self.yolo.yaml["backbone"])], self.recipe)

    def forward(self, images: Tensor) -> Any:
        return self.yolo((images - self.mean) / self.deviation)


class AnchorYolo(Yolo):
    """The paper's head. A config cannot name it, so it takes the place of Ultralytics' own."""

    def __init__(self, recipe: Recipe, num_classes: int) -> None:
        super().__init__(recipe, num_classes)
        if self.strides != STRIDES:
            raise CxrError(
                f"The anchor head needs strides {STRIDES}, and {recipe.backbone} has "
                f"{self.strides}. Set head=ultralytics."
            )
        head = AnchorHead([branch[0].conv.in_channels for branch in self.head.cv2], num_classes)
        for wiring in ("i", "f", "type"):
            setattr(head, wiring, getattr(self.head, wiring))
        self.yolo.model[-1] = head

    def loss(self, outputs: Any, targets: Targets) -> Tensor:
        return self.head.loss(outputs, targets)

    def decode(self, outputs: Any) -> Tensor:
        return self.head.decode(outputs)


class UltralyticsYolo(Yolo):
    """Ultralytics' anchor-free head and task-aligned loss."""

    def __init__(self, recipe: Recipe, num_classes: int) -> None:
        super().__init__(recipe, num_classes)
        self.head.fuse()  # drops the branch that some configs train to do without NMS
        # Boxes start 15 cells wide, for 640 px. In a small input they then overlap no lesion well
        # enough for the loss to pull on them, so start them at four.
        if (bins := self.head.reg_max) > 1:
            for branch in self.head.cv2:
                branch[-1].bias.data = -0.4 * torch.arange(bins).repeat(4)
        self.yolo.args = DEFAULT_CFG  # the loss reads its gains here
        self.criterion: Any = None

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        # Otherwise the head decodes boxes itself, which under autocast is off by whole pixels.
        self.head.training = True
        return self

    def forward(self, images: Tensor) -> dict[str, Any]:
        outputs = super().forward(images)
        return {
            "boxes": outputs["boxes"].float(),
            "scores": outputs["scores"].float(),
            # Only the maps' sizes and type are read.
            "feats": [
                features.new_zeros(1, 1, *features.shape[2:]).float()
                for features in outputs["feats"]
            ],
        }

    def loss(self, outputs: dict[str, Any], targets: Targets) -> Tensor:
        device = targets.boxes.device
        if self.criterion is None or self.criterion.device != device:
            self.criterion = v8DetectionLoss(self.yolo)
            self.criterion.stride = self.strides  # each read of a tensor would wait for the GPU
        self.criterion.class_weights = targets.class_weights
        truth = {
            "batch_idx": targets.box_images,
            "cls": targets.box_labels,
            "bboxes": box_convert(targets.boxes, "xyxy", "cxcywh"),
        }
        with torch.autocast(device.type, enabled=False):
            losses, _ = self.criterion(outputs, truth)
        return losses.sum() / len(outputs["boxes"])

    def decode(self, outputs: dict[str, Any]) -> Tensor:
        points, strides = make_anchors(outputs["feats"], self.strides)
        distances, bins = outputs["boxes"], self.head.reg_max
        if bins > 1:  # each edge's distance is a distribution: take its mean
            shares = distances.reshape(-1, 4, bins, len(points)).softmax(2)
            distances = (shares * torch.arange(bins, device=shares.device)[:, None]).sum(2)
        side = outputs["feats"][0].shape[-1] * self.strides[0]
        boxes = dist2bbox(distances.transpose(1, 2), points, xywh=False) * (strides / side)
        return torch.cat([boxes, outputs["scores"].transpose(1, 2).sigmoid()], dim=-1)
