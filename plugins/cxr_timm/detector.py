"""An anchor-free detector: each cell of a feature map scores the classes and draws a box for each."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from cxr_timm.features import Levels
from cxrcore.network import Network, Targets
from cxrcore.pretrained import load_backbone
from cxrcore.recipe import Recipe

WIDTH = 128


class Stacked(Levels):
    def forward(self, images: Tensor) -> Tensor:  # type: ignore[override]
        maps = super().forward(images)
        return torch.cat([functional.interpolate(m, maps[0].shape[2:]) for m in maps], dim=1)


class Detector(Network):
    def __init__(self, recipe: Recipe, num_classes: int) -> None:
        super().__init__()
        self.recipe, self.num_classes = recipe, num_classes
        features = Stacked(recipe)
        self.stem, self.body = (features, nn.Identity()) if recipe.freeze else (None, features)
        self.reduce = nn.Conv2d(sum(features.widths), WIDTH, 1)
        self.place = nn.Conv2d(2, WIDTH, 1)
        self.mix = nn.Sequential(nn.BatchNorm2d(WIDTH), nn.ReLU())
        for dilation in (1, 2):
            conv = nn.Conv2d(WIDTH, WIDTH, 3, padding=dilation, dilation=dilation, bias=False)
            self.mix.extend([conv, nn.BatchNorm2d(WIDTH), nn.ReLU()])
        self.scores = nn.Conv2d(WIDTH, num_classes, 1)
        self.reach = nn.Conv2d(WIDTH, 4, 1)
        nn.init.constant_(self.scores.bias, -4)

    def load_pretrained(self) -> None:
        load_backbone((self.stem or self.body).backbone, self.recipe)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        maps = self.reduce(self.body(inputs))
        side = int(maps.shape[-1])
        steps = (torch.arange(side, device=maps.device) + 0.5) / side
        centres = torch.stack(torch.meshgrid(steps, steps, indexing="xy"))
        maps = self.mix(maps + self.place(centres[None] * 2 - 1))
        reach = 0.1 * self.reach(maps).float().flatten(2).transpose(1, 2).clamp(max=3).exp()
        centres = centres.flatten(1).t()
        boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], dim=-1)
        return self.scores(maps).float().flatten(2).transpose(1, 2), boxes, centres

    def loss(self, outputs: tuple[Tensor, Tensor, Tensor], targets: Targets) -> Tensor:
        logits, boxes, centres = outputs
        truth = targets.boxes[:, None]
        middle, size = (truth[..., :2] + truth[..., 2:]) / 2, truth[..., 2:] - truth[..., :2]
        spread = (size / 5).clamp(min=0.4 * len(centres) ** -0.5)
        closeness = (-0.5 * ((centres - middle) / spread).square().sum(-1)).exp()
        closeness = closeness / closeness.amax(1, keepdim=True)
        heat = torch.zeros_like(logits.transpose(1, 2)).flatten(0, 1)
        rows = targets.box_images * self.num_classes + targets.box_labels
        heat.scatter_reduce_(0, rows[:, None].expand_as(closeness), closeness, "amax")
        heat = heat.view_as(logits.transpose(1, 2)).transpose(1, 2)
        focal = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none")
        focal = (focal * (logits.sigmoid() - heat).square()).sum() / heat.sum().clamp(min=1)
        drawn = boxes[targets.box_images]
        misfit = generalized_box_iou_loss(drawn, truth.expand_as(drawn))
        shares = closeness / closeness.sum(1, keepdim=True)
        return focal + 2 * (misfit * shares).sum() / max(len(truth), 1)

    def decode(self, outputs: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        logits, boxes, _ = outputs
        return torch.cat([boxes, logits.sigmoid()], dim=-1)
