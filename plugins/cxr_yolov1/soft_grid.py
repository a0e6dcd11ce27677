"""The convolutional head's reading of the 7×7 tensor, for a few hundred training boxes.

YOLO teaches one box in 245 for each lesion, which so few examples let a network learn by heart.
Here every cell near a lesion's centre learns it, in proportion to how near it is.
"""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid
from torchvision.ops import box_convert, distance_box_iou_loss

from cxr_yolov1.grid import BOXES, SIDE, Grid, cell_corners
from cxrcore.network import Targets

RIVALRY = 5  # how strongly a cell's best box takes a lesion from its other four


def cell_centres(device: torch.device) -> Tensor:
    return (cell_corners(device) + 0.5) / SIDE


class SoftGrid(Grid):
    """A box's centre may leave its cell. Its root sizes and confidence are logits."""

    def corners(self) -> Tensor:
        centres = cell_centres(self.values.device)[:, None] + self.values[..., :2] / SIDE
        reach = self.values[..., 2:4].sigmoid().square() / 2
        return torch.cat([centres - reach, centres + reach], dim=-1)

    def confidence(self) -> Tensor:
        return self.values[..., 4].sigmoid()

    def loss(self, targets: Targets) -> Tensor:
        images, labels = targets.box_images, targets.box_labels
        truth = targets.boxes[:, None, None].expand(-1, SIDE * SIDE, BOXES, -1)
        misfit = distance_box_iou_loss(self.corners()[images], truth).flatten(1)
        with torch.no_grad():
            nearness = _nearness(targets.boxes)[..., None]
            shares = nearness * (-RIVALRY * misfit.view(-1, SIDE * SIDE, BOXES)).softmax(2)
            peaks = nearness / nearness.amax(1, keepdim=True)
            peaks = (peaks * shares / shares.amax(2, keepdim=True).clamp(min=1e-30)).flatten(1)
            wanted = peaks.new_zeros(len(self.values), SIDE * SIDE * BOXES)
            wanted.scatter_reduce_(0, images[:, None].expand_as(peaks), peaks, "amax")

        logits = self.values[..., 4]
        errors = binary_cross_entropy_with_logits(logits.flatten(1), wanted, reduction="none")
        errors = errors * (logits.flatten(1).sigmoid() - wanted).square()  # easy boxes count little
        presence = errors.sum() / wanted.sum().clamp(min=1)

        # Which class is in this cell, and which box holds this class.
        named = self.class_logits.log_softmax(2)[images, :, labels][..., None]
        placed = (logsigmoid(logits[images]) + named).flatten(1).log_softmax(1)
        costs = 2 * misfit - placed - named.expand(-1, -1, BOXES).flatten(1)
        lesions = (shares.flatten(1) * costs).sum(1) * targets.class_weights[labels]
        return presence + lesions.sum() / max(len(lesions), 1)


def _nearness(boxes: Tensor) -> Tensor:
    """Each box as a Gaussian over the cells, a fifth of its size wide, that sums to one."""
    centres, sizes = box_convert(boxes[:, None], "xyxy", "cxcywh").chunk(2, dim=2)
    distances = (cell_centres(boxes.device) - centres) / (sizes / 5).clamp(min=0.4 / SIDE)
    return (-0.5 * distances.square().sum(2)).softmax(1)
