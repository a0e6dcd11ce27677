"""Two ways from a feature map to the tensor of predictions, [images, 49, 25 + classes]."""

import torch
from torch import Tensor, nn

from cxr_yolov1.darknet23 import SLOPE, convolution
from cxr_yolov1.grid import BOX_VALUES, BOXES, SIDE


class DenseHead(nn.Sequential):
    """As published: global average pooling, dense layers of 512 and 4096, and a ReLU output."""

    logistic = False

    def __init__(self, channels: int, num_classes: int) -> None:
        values = BOX_VALUES + num_classes
        output = nn.Linear(4096, SIDE * SIDE * values)
        # A ReLU output that starts below zero never learns, so each starts at a likely value.
        nn.init.normal_(output.weight, std=0.001)
        cell = torch.tensor([0.5, 0.5, 0.5, 0.5, 0.1] * BOXES + [1.0] * num_classes)
        output.bias = nn.Parameter(cell.repeat(SIDE * SIDE))
        super().__init__(
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(channels, 512),
            nn.LeakyReLU(SLOPE),
            nn.Linear(512, 4096),
            nn.LeakyReLU(SLOPE),
            output,
            nn.ReLU(),
            nn.Unflatten(1, (SIDE * SIDE, values)),
        )


class ConvolutionalHead(nn.Module):
    """Predicts each cell from the features around it, which pooling would average away."""

    logistic = True

    def __init__(self, channels: int, num_classes: int) -> None:
        super().__init__()
        width = min(channels, 192)
        self.reduce = nn.Sequential(
            nn.BatchNorm2d(channels),  # a transformer's channels differ widely in scale
            convolution(channels, width, 1),
            # Whatever the map's size, a cell is made of its four quarters, kept apart.
            nn.Upsample((2 * SIDE, 2 * SIDE), mode="bilinear"),
            convolution(width, width, 2, stride=2),
        )
        # Where a lesion can be depends on anatomy, so each cell knows its place.
        self.places = nn.Parameter(0.02 * torch.randn(1, width, SIDE, SIDE))
        self.mix = nn.Sequential(convolution(width, width, 3), convolution(width, width, 3))
        self.output = nn.Linear(width, BOX_VALUES + num_classes)
        with torch.no_grad():
            self.output.bias[4:BOX_VALUES:5] = -5.0  # about one box in 245 holds a lesion

    def forward(self, features: Tensor) -> Tensor:
        cells = self.reduce(features) + self.places
        return self.output((cells + self.mix(cells)).flatten(2).transpose(1, 2))
