"""What the 7×7 tensor of predictions means: its boxes, its scores and its loss.

A cell holds five boxes, then one set of class logits. A box is its centre within the cell, the
square roots of its width and height as fractions of the image, and its confidence.
"""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torchvision.ops import box_convert, box_iou

from cxrcore.network import Targets

SIDE = 7
BOXES = 5
BOX_VALUES = 5 * BOXES
COORDINATE_WEIGHT = 5.0
BACKGROUND_WEIGHT = 0.5


def cell_corners(device: torch.device) -> Tensor:
    """Each cell's column and row, [49, 2]."""
    index = torch.arange(SIDE * SIDE, device=device)
    return torch.stack([index % SIDE, index // SIDE], dim=1)


class Grid:
    """Reads a head's output, [images, 49, 25 + classes], as published."""

    def __init__(self, outputs: Tensor) -> None:
        outputs = outputs.float()
        self.values = outputs[..., :BOX_VALUES].reshape(-1, SIDE * SIDE, BOXES, 5)
        self.class_logits = outputs[..., BOX_VALUES:]

    def corners(self) -> Tensor:
        """[images, 49, 5, 4]"""
        centres = (cell_corners(self.values.device)[:, None] + self.values[..., :2]) / SIDE
        reach = self.values[..., 2:4].square() / 2
        return torch.cat([centres - reach, centres + reach], dim=-1)

    def confidence(self) -> Tensor:
        return self.values[..., 4].clamp(max=1)

    def candidates(self) -> Tensor:
        classes = self.class_logits.softmax(-1)[:, :, None]
        scores = self.confidence()[..., None] * classes
        return torch.cat([self.corners(), scores], dim=-1).flatten(1, 2)

    def loss(self, targets: Targets) -> Tensor:
        images, confidence = targets.box_images, self.values[..., 4].flatten()
        cells, geometry = encode(targets.boxes)
        errors = (self.values[images, cells, :, :4] - geometry[:, None]).square().sum(2)
        with torch.no_grad():
            overlaps = box_iou(targets.boxes[:, None], self.corners()[images, cells])[:, 0]
            overlaps = overlaps.nan_to_num()
            # The cell's best box answers for a lesion; if none touches it, the nearest does.
            owners = torch.where(overlaps > 0, overlaps, -errors).argmax(1, keepdim=True)
            slots = (images * SIDE * SIDE + cells) * BOXES + owners[:, 0]
            empty = torch.zeros_like(confidence)
            wanted = empty.scatter_reduce(0, slots, overlaps.gather(1, owners)[:, 0], "amax")
            weights = (empty + BACKGROUND_WEIGHT).index_fill(0, slots, 1.0)

        box_loss = COORDINATE_WEIGHT * errors.gather(1, owners).sum()
        confidence_loss = (weights * (confidence - wanted).square()).sum()
        class_loss = cross_entropy(
            self.class_logits[images, cells],
            targets.box_labels,
            targets.class_weights,
            reduction="sum",
        )
        return (box_loss + confidence_loss + class_loss) / len(self.values)


def encode(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """The cell that holds each box's centre, and the four values that it should give."""
    centres, sizes = box_convert(boxes, "xyxy", "cxcywh").chunk(2, dim=1)
    cells = (centres * SIDE).long().clamp(0, SIDE - 1)
    geometry = torch.cat([centres * SIDE - cells, sizes.sqrt()], dim=1)
    return cells[:, 1] * SIDE + cells[:, 0], geometry
