"""DarkCovidNet in timm, as `cxr_darkcovidnet` and `cxr_darkcovidnet_modified`.

The layers are those of Table 1 in "Diagnosis of COVID-19 using chest X-ray images based on
modified DarkCovidNet model".
"""

from typing import Any

from timm.layers import to_2tuple
from timm.models import build_model_with_cfg, generate_default_cfgs, register_model
from torch import Tensor, nn

from cxrcore.pretrained import TimmClassifier
from cxrcore.recipe import Recipe


def _dark(in_channels: int, channels: int, kernel: int, slope: float) -> nn.Sequential:
    # The 1×1 convolutions are padded too, as published, so each grows the map by two.
    return nn.Sequential(
        nn.Conv2d(in_channels, channels, kernel, padding=1, bias=False),
        nn.BatchNorm2d(channels),
        nn.LeakyReLU(slope, inplace=True),
    )


class DarkCovidNet(nn.Module):
    def __init__(
        self,
        modified: bool,
        in_chans: int = 3,
        num_classes: int = 3,
        img_size: int | tuple[int, int] = 256,
    ) -> None:
        super().__init__()
        self.num_classes = num_classes
        slope = 0.01 if modified else 0.1
        layers: list[nn.Module] = [_dark(in_chans, 8, 3, slope)]
        # Filters that sum to zero see texture, which brightness otherwise drowns for many epochs.
        edges = layers[0].get_parameter("0.weight").data[2:]
        edges -= edges.mean((1, 2, 3), keepdim=True)
        side = to_2tuple(img_size)[0]
        for width in (16, 32, 64, 128, 256):
            layers += [nn.MaxPool2d(2), _dark(width // 2, width, 3, slope)]
            bottlenecks = {16: int(modified), 256: 2}.get(width, 1)
            for _ in range(bottlenecks):
                layers += [_dark(width, width // 2, 1, slope), _dark(width // 2, width, 3, slope)]
            side = side // 2 + 2 * bottlenecks
        last = nn.Conv2d(256, num_classes, 3, padding=1, bias=False)
        layers += [
            last if modified else nn.Sequential(last, nn.ReLU(), nn.BatchNorm2d(num_classes)),
            nn.Flatten(),
            nn.Linear(num_classes * side**2, num_classes),
        ]
        self.layers = nn.Sequential(*layers)

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images)


_CONFIG = {
    "input_size": (3, 256, 256),
    "fixed_input_size": True,
    "num_classes": 3,
    "first_conv": "layers.0.0",
}
default_cfgs = generate_default_cfgs(
    {"cxr_darkcovidnet.untrained": _CONFIG, "cxr_darkcovidnet_modified.untrained": _CONFIG}
)


@register_model
def cxr_darkcovidnet(pretrained: bool = False, **options: Any) -> DarkCovidNet:
    name = "cxr_darkcovidnet"
    return build_model_with_cfg(DarkCovidNet, name, pretrained, modified=False, **options)


@register_model
def cxr_darkcovidnet_modified(pretrained: bool = False, **options: Any) -> DarkCovidNet:
    name = "cxr_darkcovidnet_modified"
    return build_model_with_cfg(DarkCovidNet, name, pretrained, modified=True, **options)


def original(recipe: Recipe, num_classes: int) -> TimmClassifier:
    return TimmClassifier("cxr_darkcovidnet", recipe, num_classes)


def modified(recipe: Recipe, num_classes: int) -> TimmClassifier:
    return TimmClassifier("cxr_darkcovidnet_modified", recipe, num_classes)
