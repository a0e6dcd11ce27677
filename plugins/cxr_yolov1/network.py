"""A timm backbone under one of the two grid heads."""

from typing import Any

from torch import Tensor, nn

from cxr_yolov1.grid import Grid
from cxr_yolov1.heads import ConvolutionalHead, DenseHead
from cxrcore.errors import CxrError
from cxrcore.network import Network, Targets
from cxrcore.pretrained import Standardise, create_backbone, load_backbone
from cxrcore.recipe import Recipe


class LastMap(nn.Module):
    """A backbone's coarsest feature map, channels first."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.backbone = create_backbone(
            recipe.backbone, features_only=True, out_indices=(-1,), img_size=recipe.image_size
        )
        if recipe.multi_scale and self.backbone.pretrained_cfg["fixed_input_size"]:
            raise CxrError(f"{recipe.backbone} takes one input size. Set multi_scale=false.")
        self.standardise = Standardise(self.backbone)
        self.channels = self.backbone.feature_info.channels()[-1]

    def forward(self, images: Tensor) -> Tensor:
        features = self.backbone(self.standardise(images))[-1]
        channels_last = getattr(self.backbone, "output_fmt", None) == "NHWC"
        return features.permute(0, 3, 1, 2) if channels_last else features


class YoloV1(Network):
    capturable = True

    def __init__(self, recipe: Recipe, num_classes: int) -> None:
        super().__init__()
        self.recipe = recipe
        features = LastMap(recipe)
        self.stem = features if recipe.freeze else None
        self.body: Any = nn.Identity() if recipe.freeze else features
        head = DenseHead if recipe.head == "dense" else ConvolutionalHead
        self.head = head(features.channels, num_classes)

    def load_pretrained(self) -> None:
        load_backbone((self.stem or self.body).backbone, self.recipe)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.body(inputs))

    def loss(self, outputs: Tensor, targets: Targets) -> Tensor:
        return Grid(outputs, self.head.logistic).loss(targets)

    def decode(self, outputs: Tensor) -> Tensor:
        return Grid(outputs, self.head.logistic).candidates()
