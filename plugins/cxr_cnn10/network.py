"""The network of "Detection Methods of COVID-19", in timm as `cxr_cnn10`."""

from typing import Any

from timm.layers import to_2tuple
from timm.models import build_model_with_cfg, generate_default_cfgs, register_model
from torch import Tensor, nn

from cxrcore.pretrained import TimmClassifier
from cxrcore.recipe import Recipe

FILTERS = 32


class Cnn10(nn.Module):
    def __init__(
        self, in_chans: int = 3, num_classes: int = 3, img_size: int | tuple[int, int] = 256
    ) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.features = nn.Sequential()
        for depth in range(10):
            inputs = FILTERS if depth else in_chans
            self.features.append(nn.Conv2d(inputs, FILTERS, 3, padding=1, bias=False))
            self.features.append(nn.BatchNorm2d(FILTERS)).append(nn.LeakyReLU(inplace=True))
            if depth % 2:
                self.features.append(nn.MaxPool2d(2))
        self.head = nn.Sequential(nn.Flatten())
        for inputs, width in ((FILTERS * (to_2tuple(img_size)[0] // 32) ** 2, 256), (256, 64)):
            self.head.extend([nn.Linear(inputs, width), nn.LeakyReLU(), nn.Dropout(0.3)])
        self.head.append(nn.Linear(64, num_classes))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images))


_CONFIG = {"input_size": (3, 256, 256), "fixed_input_size": True, "first_conv": "features.0"}
default_cfgs = generate_default_cfgs({"cxr_cnn10.untrained": {**_CONFIG, "num_classes": 3}})


@register_model
def cxr_cnn10(pretrained: bool = False, **options: Any) -> Cnn10:
    return build_model_with_cfg(Cnn10, "cxr_cnn10", pretrained, **options)


def create(recipe: Recipe, num_classes: int) -> TimmClassifier:
    return TimmClassifier("cxr_cnn10", recipe, num_classes)
