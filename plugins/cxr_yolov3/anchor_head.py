"""YOLOv3's own head: three anchors a cell, logistic objectness and classes, squared-error boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot
from torchvision.ops import box_convert, box_iou

from cxrcore.network import Targets

STRIDES = [8, 16, 32]
# YOLOv3's widths and heights for each stride, in pixels of its input.
ANCHORS = [
    [(10, 13), (16, 30), (33, 23)],
    [(30, 61), (62, 45), (59, 119)],
    [(116, 90), (156, 198), (373, 326)],
]
ANCHOR_SIDE = 416
PER_CELL = 3
IGNORE_IOU = 0.5  # a box this good is not taught to be background, though another anchor won
MAX_LOG_SCALE = 6.0  # keeps exp() finite while the network is still random


class Slots(NamedTuple):
    """One row for each anchor of each cell, finest grid first."""

    logits: Tensor  # [images, slots, 5 + classes]: x, y, width, height, objectness, classes
    cells: Tensor  # [slots, 2]: column and row
    sides: Tensor  # [slots, 1]: cells along the side of the slot's grid
    anchors: Tensor  # [slots]: which of the nine


class AnchorHead(nn.Module):
    sizes: Tensor

    def __init__(self, channels: Sequence[int], num_classes: int) -> None:
        super().__init__()
        self.values = 5 + num_classes
        self.predictors = nn.ModuleList(self._predictor(count) for count in channels)
        sizes = torch.tensor(ANCHORS).flatten(0, 1) / ANCHOR_SIDE
        self.register_buffer("sizes", sizes, persistent=False)

    def _predictor(self, channels: int) -> nn.Conv2d:
        predictor = nn.Conv2d(channels, PER_CELL * self.values, 1)
        assert predictor.bias is not None
        # Nearly all of the 10,647 slots are empty. Starting there keeps the first steps stable.
        predictor.bias.data[4 :: self.values] = -7.0
        return predictor

    def forward(self, maps: list[Tensor]) -> Slots:
        levels = []
        for level, (predictor, features) in enumerate(zip(self.predictors, maps, strict=True)):
            side = features.shape[-1]
            count = side * side * PER_CELL
            logits = predictor(features).permute(0, 2, 3, 1).reshape(-1, count, self.values)
            slots = torch.arange(count, device=features.device)
            cells = slots // PER_CELL
            levels.append(
                Slots(
                    logits.float(),
                    torch.stack([cells % side, cells // side], dim=1),
                    torch.full_like(slots, side)[:, None],
                    level * PER_CELL + slots % PER_CELL,
                )
            )
        logits_by_level, *layout = zip(*levels, strict=True)
        return Slots(torch.cat(logits_by_level, dim=1), *map(torch.cat, layout))

    def decode(self, slots: Slots) -> Tensor:
        scores = slots.logits[..., 4:5].sigmoid() * slots.logits[..., 5:].sigmoid()
        return torch.cat([self._boxes(slots), scores], dim=-1)

    def loss(self, slots: Slots, targets: Targets) -> Tensor:
        images = targets.box_images
        centres, sizes = box_convert(targets.boxes, "xyxy", "cxcywh").chunk(2, dim=1)
        owners = self._owners(slots, centres, sizes)
        owned = slots.logits[images, owners]

        offsets = centres * slots.sides[owners] - slots.cells[owners]
        scales = torch.log(sizes.clamp(min=1e-4) / self.sizes[slots.anchors[owners]])
        errors = (owned[:, :2].sigmoid() - offsets) ** 2 + (owned[:, 2:4] - scales) ** 2
        box_loss = errors.sum(1) * (2 - sizes.prod(1))  # small boxes count up to double

        classes = one_hot(targets.box_labels, self.values - 5).float()
        class_loss = binary_cross_entropy_with_logits(owned[:, 5:], classes, reduction="none")
        class_loss = class_loss.sum(1) * targets.class_weights[targets.box_labels]

        objectness = slots.logits[..., 4]
        with torch.no_grad():
            overlaps = box_iou(targets.boxes[:, None], self._boxes(slots)[images])[:, 0]
            good = torch.zeros_like(objectness).index_add(
                0, images, (overlaps > IGNORE_IOU).float()
            )
            present = torch.zeros_like(objectness).index_put((images, owners), good.new_ones(()))
            counted = torch.maximum(present, (good == 0).float())
        object_loss = binary_cross_entropy_with_logits(
            objectness, present, counted, reduction="sum"
        )
        return (box_loss.sum() + class_loss.sum() + object_loss) / len(objectness)

    def _boxes(self, slots: Slots) -> Tensor:
        centres = (slots.cells + slots.logits[..., :2].sigmoid()) / slots.sides
        sizes = self.sizes[slots.anchors] * slots.logits[..., 2:4].clamp(max=MAX_LOG_SCALE).exp()
        return torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1)

    def _owners(self, slots: Slots, centres: Tensor, sizes: Tensor) -> Tensor:
        """Each true box's slot: the anchor nearest in shape, in the cell that holds its centre."""
        shared = torch.minimum(sizes[:, None], self.sizes).prod(2)
        anchors = (shared / (sizes.prod(1, keepdim=True) + self.sizes.prod(1) - shared)).argmax(1)
        cells = (centres[:, None].clamp(0, 1 - 1e-6) * slots.sides).long()
        matches = (cells == slots.cells).all(2) & (anchors[:, None] == slots.anchors)
        return matches.float().argmax(1)
