"""Paper A's 23 convolutions, in timm. It gives no widths, so these extend Darknet-19's."""

from typing import Any

from timm.layers import ClassifierHead
from timm.models import build_model_with_cfg, generate_default_cfgs, register_model
from torch import Tensor, nn

# Each stage's width and depth. Every second layer is a 1×1 reduction to half the width.
STAGES = [(32, 1), (64, 1), (128, 3), (256, 3), (512, 5), (1024, 10)]
SLOPE = 0.1

_UNTRAINED = {
    "input_size": (3, 448, 448),
    "mean": (0.0,) * 3,  # the paper scales pixels from 0 to 1, and no further
    "std": (1.0,) * 3,
    "num_classes": 1000,
    "first_conv": "stages.0.0.0",
    "classifier": "head.fc",
}
default_cfgs = generate_default_cfgs(
    {"cxr_darknet23.untrained": _UNTRAINED, "cxr_darknet23_tiny.untrained": _UNTRAINED}
)


def convolution(inputs: int, outputs: int, kernel: int, **options: Any) -> nn.Sequential:
    options.setdefault("padding", kernel // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, bias=False, **options),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(SLOPE, inplace=True),
    )


class Darknet23(nn.Module):
    def __init__(
        self,
        in_chans: int = 3,
        num_classes: int = 1000,
        global_pool: str = "avg",
        width: float = 1.0,
    ) -> None:
        super().__init__()
        self.stages = nn.Sequential()
        self.feature_info = []
        channels = in_chans
        for index, (full, depth) in enumerate(STAGES):
            stage = nn.Sequential(nn.MaxPool2d(2)) if index else nn.Sequential()
            for layer in range(depth):
                share, kernel = (0.5, 1) if layer % 2 else (1, 3)
                outputs = int(full * width * share)
                stage.append(convolution(channels, outputs, kernel))
                channels = outputs
            self.stages.append(stage)
            self.feature_info.append(
                {"num_chs": channels, "reduction": 2**index, "module": f"stages.{index}"}
            )
        self.num_classes = num_classes
        self.num_features = self.head_hidden_size = channels
        self.head = ClassifierHead(channels, num_classes, global_pool)

    def forward_features(self, images: Tensor) -> Tensor:
        return self.stages(images)

    def forward_head(self, features: Tensor, pre_logits: bool = False) -> Tensor:
        return self.head(features, pre_logits)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.stages(images))


def _build(name: str, pretrained: bool, **options: Any) -> Darknet23:
    features = {"flatten_sequential": True, "out_indices": tuple(range(len(STAGES)))}
    return build_model_with_cfg(Darknet23, name, pretrained, feature_cfg=features, **options)


@register_model
def cxr_darknet23(pretrained: bool = False, **options: Any) -> Darknet23:
    return _build("cxr_darknet23", pretrained, **options)


@register_model
def cxr_darknet23_tiny(pretrained: bool = False, **options: Any) -> Darknet23:
    return _build("cxr_darknet23_tiny", pretrained, width=0.125, **options)
