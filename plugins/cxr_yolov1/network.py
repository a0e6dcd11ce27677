"""A timm backbone under one of the two grid heads."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from cxr_yolov1.heads import ConvolutionalHead, DenseHead
from cxrcore.errors import CxrError
from cxrcore.network import Network, Targets
from cxrcore.pretrained import Standardise, create_backbone, load_backbone
from cxrcore.recipe import Recipe


class FeatureMap(nn.Module):
    """A CNN's last map, or two of a transformer's middle blocks, which place lesions better."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        create = partial(
            create_backbone, recipe.backbone, features_only=True, img_size=recipe.image_size
        )
        self.backbone = create(out_indices=(-1,))
        levels = self.backbone.feature_info.info
        if len({level["reduction"] for level in levels}) == 1:
            self.backbone = create(out_indices=[len(levels) * n // 12 - 1 for n in (7, 10)])
        if recipe.multi_scale and self.backbone.pretrained_cfg["fixed_input_size"]:
            raise CxrError(f"{recipe.backbone} takes one input size. Set multi_scale=false.")
        self.standardise = Standardise(self.backbone)
        self.channels = sum(self.backbone.feature_info.channels())

    def forward(self, images: Tensor) -> Tensor:
        maps = self.backbone(self.standardise(images))
        if getattr(self.backbone, "output_fmt", None) == "NHWC":
            maps = [features.permute(0, 3, 1, 2) for features in maps]
        return torch.cat(maps, dim=1)


class YoloV1(Network):
    capturable = True

    def __init__(self, recipe: Recipe, num_classes: int) -> None:
        super().__init__()
        self.recipe = recipe
        features = FeatureMap(recipe)
        self.stem = features if recipe.freeze else None
        self.body: Any = nn.Identity() if recipe.freeze else features
        self.head = (
            DenseHead(features.channels, num_classes)
            if recipe.head == "dense"
            else ConvolutionalHead(features.channels, num_classes, dropout=0.3 * recipe.freeze)
        )

    def load_pretrained(self) -> None:
        load_backbone((self.stem or self.body).backbone, self.recipe)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.body(inputs))

    def loss(self, outputs: Tensor, targets: Targets) -> Tensor:
        return self.head.grid(outputs).loss(targets)

    def decode(self, outputs: Tensor) -> Tensor:
        return self.head.grid(outputs).candidates()
