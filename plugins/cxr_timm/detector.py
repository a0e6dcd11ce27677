"""An anchor-free detector: each cell of a feature map scores every class and draws its box."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import distance_box_iou_loss

from cxr_timm.features import Levels
from cxrcore.network import Network, Targets
from cxrcore.pretrained import load_backbone
from cxrcore.recipe import Recipe

WIDTH = 64
VOTERS = 64  # each class's best cells, whose boxes refine each other


class Cells(NamedTuple):
    logits: Tensor  # [images, classes, cells]
    boxes: Tensor  # [images, classes, cells, 4]
    centres: Tensor  # [cells, 2]


class Stacked(Levels):
    """All levels at the finest one's resolution, [images, height, width, channels]."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, twelfths=(7, 10))

    def forward(self, images: Tensor) -> Tensor:
        maps = [grid.permute(0, 3, 1, 2) for grid in self.levels(images)[0]]
        if not self.blocks:
            maps = [functional.interpolate(grid, int(maps[0].shape[-1])) for grid in maps]
        return torch.cat(maps, dim=1).permute(0, 2, 3, 1)


class Detector(Network):
    def __init__(self, recipe: Recipe, num_classes: int) -> None:
        super().__init__()
        self.recipe, self.num_classes = recipe, num_classes
        features = Stacked(recipe)
        channels = sum(features.widths)
        self.stem = features if recipe.freeze else None
        self.body: nn.Module = nn.Identity() if recipe.freeze else features
        self.reduce = nn.Sequential(
            # Fixed, which spares a gradient as large as the input.
            nn.BatchNorm2d(channels).requires_grad_(False),
            nn.Dropout2d(0.3 if recipe.freeze else 0),
            nn.Conv2d(channels, WIDTH, 1, bias=False),
            nn.BatchNorm2d(WIDTH),
        )
        self.place = nn.Conv2d(2, WIDTH, 1)  # where in the chest a cell is says much about it
        self.context = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(WIDTH, WIDTH, 3, padding=reach, dilation=reach, bias=False),
                nn.BatchNorm2d(WIDTH),
                nn.ReLU(),
            )
            for reach in (1, 2, 4)
        )
        self.predict = nn.Conv2d(WIDTH, 5 * num_classes, 1)
        with torch.no_grad():
            self.predict.weight.mul_(0.1)
            self.predict.get_parameter("bias")[::5] = -4  # nearly every cell is empty

    def load_pretrained(self) -> None:
        load_backbone((self.stem or self.body).backbone, self.recipe)

    def forward(self, inputs: Tensor) -> Cells:
        maps = self.reduce(self.body(inputs).permute(0, 3, 1, 2))
        side = int(maps.shape[-1])
        steps = (torch.arange(side, device=maps.device) + 0.5) / side
        grid = torch.stack(torch.meshgrid(steps, steps, indexing="ij")[::-1])
        maps = functional.relu(maps + self.place(grid[None] * 2 - 1))
        for block in self.context:
            maps = maps + block(maps)
        raw = self.predict(maps).float().reshape(-1, self.num_classes, 5, side**2).transpose(2, 3)
        centres, reach = grid.flatten(1).t(), 0.1 * raw[..., 1:].clamp(max=3).exp()
        boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], dim=-1)
        return Cells(raw[..., 0], boxes, centres)

    def loss(self, outputs: Cells, targets: Targets) -> Tensor:
        logits, boxes = outputs.logits.flatten(0, 1), outputs.boxes.flatten(0, 1)
        rows = targets.box_images * self.num_classes + targets.box_labels
        truth = targets.boxes[:, None]
        # Each lesion is a Gaussian over the cells, a fifth of its size wide.
        middle, size = (truth[..., :2] + truth[..., 2:]) / 2, truth[..., 2:] - truth[..., :2]
        spread = (size / 5).clamp(min=0.4 * len(outputs.centres) ** -0.5)
        shares = (-0.5 * ((outputs.centres - middle) / spread).square().sum(-1)).softmax(1)
        peaks = shares / shares.amax(1, keepdim=True)
        heat = torch.zeros_like(logits)
        heat.scatter_reduce_(0, rows[:, None].expand_as(peaks), peaks, "amax")

        presence = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none")
        presence = (presence * (logits.sigmoid() - heat).square()).sum() / heat.sum().clamp(min=1)
        misfit = distance_box_iou_loss(boxes[rows], truth.expand(-1, logits.shape[1], -1))
        misplaced = -logits[rows].log_softmax(1)
        lesions = (shares * (2 * misfit + 0.3 * misplaced)).sum(1)
        lesions = lesions * targets.class_weights[targets.box_labels]
        return presence + lesions.sum() / max(len(lesions), 1)

    def decode(self, outputs: Cells) -> Tensor:
        voters = min(VOTERS, int(outputs.logits.shape[-1]))
        logits, cells = outputs.logits.topk(voters)
        boxes = outputs.boxes.gather(2, cells[..., None].expand(-1, -1, -1, 4)).clamp(0, 1)
        votes = _overlaps(boxes) * logits.softmax(-1)[:, :, None] + 1e-12
        boxes = (votes[..., None] * boxes[:, :, None]).sum(3) / votes.sum(3, keepdim=True)
        own_class = torch.eye(self.num_classes, device=logits.device)[:, None]
        return torch.cat([boxes, logits.sigmoid()[..., None] * own_class], dim=-1).flatten(1, 2)


def _overlaps(boxes: Tensor) -> Tensor:
    """IoU between each pair of boxes along the second-last axis."""
    a, b = boxes[..., :, None, :], boxes[..., None, :, :]
    sides = (a[..., 2:].minimum(b[..., 2:]) - a[..., :2].maximum(b[..., :2])).clamp(min=0)
    shared = sides[..., 0] * sides[..., 1]
    areas = (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])
    return shared / (areas[..., :, None] + areas[..., None, :] - shared + 1e-9)
