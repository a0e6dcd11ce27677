"""Two ways from a feature map to the tensor of predictions, [images, 49, 25 + classes]."""

import torch
from torch import Tensor, nn

from cxr_yolov1.darknet23 import SLOPE, convolution
from cxr_yolov1.grid import BOX_VALUES, BOXES, SIDE, Grid
from cxr_yolov1.soft_grid import SoftGrid, cell_centres

WIDTH = 64


class DenseHead(nn.Sequential):
    """As published: global average pooling, dense layers of 512 and 4096, and a ReLU output."""

    grid = Grid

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

    grid = SoftGrid

    def __init__(self, channels: int, num_classes: int, dropout: float) -> None:
        super().__init__()
        self.reduce = nn.Sequential(
            # A transformer's channels differ in scale. `affine=False` would not export.
            nn.BatchNorm2d(channels).requires_grad_(False),
            nn.Dropout2d(dropout),
            convolution(channels, WIDTH, 1),
            # Whatever the map's size, a cell is made of its four quarters, kept apart.
            nn.Upsample((2 * SIDE, 2 * SIDE), mode="bilinear"),
            convolution(WIDTH, WIDTH, 2, stride=2, padding=0),
        )
        self.place = nn.Linear(2, WIDTH)  # where a lesion can be depends on anatomy
        self.context = nn.ModuleList(
            convolution(WIDTH, WIDTH, 3, dilation=reach, padding=reach) for reach in (1, 2)
        )
        self.output = nn.Linear(WIDTH, BOX_VALUES + num_classes)
        with torch.no_grad():
            self.output.weight.mul_(0.1)
            self.output.bias[4:BOX_VALUES:5] = -4.0  # nearly every box is empty

    def forward(self, features: Tensor) -> Tensor:
        places = self.place(cell_centres(features.device) * 2 - 1)
        cells = self.reduce(features) + places.t().reshape(WIDTH, SIDE, SIDE)
        for block in self.context:
            cells = cells + block(cells)
        return self.output(cells.flatten(2).transpose(1, 2))
