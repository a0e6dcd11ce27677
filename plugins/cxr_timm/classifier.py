"""A frozen backbone under kernel ridge regression, or a backbone trained whole.

On a few thousand images the kernel is more accurate than a trained head, and takes seconds.
"""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.nn import functional

from cxr_timm.features import Levels
from cxrcore.network import Classifier, Targets
from cxrcore.pretrained import TimmClassifier, load_backbone
from cxrcore.recipe import Recipe

# Nyström's method: past this many examples, the rest shape the fit without being stored.
LANDMARKS = 3072
COMPONENTS = 1024  # principal ones, kept so that bundles stay small
# An axis is stretched by this power of its spread: the many weak ones are mostly noise.
EMPHASIS = 0.25
TOKEN_WEIGHT = 2  # of a class token, beside a pooled map
RIDGE = 0.12
# A changed copy counts this much: enough to hold up under the change, at little cost without it.
AUGMENTED_WEIGHT = 0.15
# Regression scores lie between 0 and 1. This makes them rough logits, which core then calibrates.
LOGIT_SCALE = 6


class Pooled(Levels):
    """For each level: the whole image's mean, and the mean and spread over the lungs."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, twelfths=(4, 6))
        self.side = recipe.image_size
        self.token_width = sum(self.widths) * self.has_tokens  # they come first
        self.width = self.token_width + 3 * sum(self.widths)

    def forward(self, images: Tensor) -> Tensor:
        detail = images - self._blurred(images)
        contrast = self._blurred(detail.square()).sqrt()
        maps, pooled = self.levels(0.25 + 0.5 * images + 0.15 * detail / (contrast + 0.06))
        for grid in maps:
            n = int(grid.shape[1])
            lungs = grid[:, n // 6 : n - n // 4, n // 8 : n - n // 8]
            mean = lungs.mean((1, 2))
            spread = (lungs - mean[:, None, None]).square().mean((1, 2)).sqrt()
            pooled += [grid.mean((1, 2)), mean, spread]
        return torch.cat(pooled, dim=1)

    def _blurred(self, images: Tensor) -> Tensor:
        coarse = functional.avg_pool2d(images, self.side // 7)
        return functional.interpolate(coarse, self.side, mode="bilinear")


class KernelClassifier(Classifier):
    stem: Pooled
    centre: Tensor
    axes: Tensor
    landmarks: Tensor
    coefficients: Tensor
    prior: Tensor

    def __init__(self, recipe: Recipe, num_classes: int) -> None:
        super().__init__()
        self.recipe, self.stem = recipe, Pooled(recipe)
        self.register_buffer("centre", torch.zeros(self.stem.width))
        self.register_buffer("axes", torch.zeros(COMPONENTS, self.stem.width))
        self.register_buffer("landmarks", torch.zeros(LANDMARKS, COMPONENTS))
        self.register_buffer("coefficients", torch.zeros(LANDMARKS, num_classes))
        self.register_buffer("prior", torch.zeros(num_classes))

    def load_pretrained(self) -> None:
        load_backbone(self.stem.backbone, self.recipe)

    def forward(self, features: Tensor) -> Tensor:
        # Large coefficients cancel each other, which bfloat16 is too coarse for.
        with torch.autocast(features.device.type, enabled=False):
            kernel = _kernel(self._project(features), self.landmarks)
            return LOGIT_SCALE * (kernel @ self.coefficients + self.prior)

    def solve(self, batches: Callable[[], Iterable[tuple[Tensor, Targets]]]) -> None:
        points = self._choose_landmarks(batches())
        used, classes = len(points), len(self.prior)
        # In float64, and so on the CPU, which every machine has: Apple's GPUs lack it.
        normal = RIDGE * _kernel(points, points).cpu().double()
        moments = torch.zeros(used, classes, dtype=torch.float64)
        for features, targets in batches():
            kernel = _kernel(self._project(features), points).cpu().double()
            weighted = kernel.T * _weights(targets).cpu()
            normal.addmm_(weighted, kernel)
            moments += weighted @ (_one_hot(targets, classes) - self.prior).cpu().double()
        normal.diagonal().add_(1e-5)  # copies of one picture would make it singular
        self.coefficients[:used] = torch.linalg.solve(normal, moments).float()

    def _choose_landmarks(self, batches: Iterable[tuple[Tensor, Targets]]) -> Tensor:
        """A random sample of the examples, unchanged ones first. It also sets the axes."""
        kept, lots = self.axes[:0], torch.empty(0)
        for features, targets in batches:
            drawn = torch.rand(len(features)) - targets.augmented.cpu()
            kept, lots = torch.cat([kept, features]), torch.cat([lots, drawn])
            lots, rows = lots.topk(min(LANDMARKS, len(lots)))
            kept = kept[rows]
            self.prior += targets.class_weights * _one_hot(targets, len(self.prior)).sum(0)
        self.prior /= self.prior.sum()
        self.centre, spread = kept.mean(0), kept.std(0)
        spread += 0.05 * spread.mean() + 1e-8
        spread[: self.stem.token_width] /= TOKEN_WEIGHT
        standard = ((kept - self.centre) / spread).cpu()
        _, sizes, axes = torch.svd_lowrank(standard, min(COMPONENTS, *standard.shape), niter=1)
        self.axes[: len(sizes)] = (axes * sizes**EMPHASIS).T.to(spread.device) / spread
        self.landmarks[: len(kept)] = self._project(kept)
        return self.landmarks[: len(kept)]

    def _project(self, features: Tensor) -> Tensor:
        """Onto the unit sphere. By distance alone, an unusual image is near to no example, and
        so gets the commonest class."""
        return functional.normalize(functional.linear(features.float() - self.centre, self.axes))


def _kernel(these: Tensor, those: Tensor) -> Tensor:
    """Gaussian, between points of unit length."""
    return (2 * functional.linear(these, those) - 2).exp()


def _weights(targets: Targets) -> Tensor:
    return targets.class_weights[targets.labels] * AUGMENTED_WEIGHT**targets.augmented


def _one_hot(targets: Targets, classes: int) -> Tensor:
    return functional.one_hot(targets.labels, classes)


def create(recipe: Recipe, num_classes: int) -> Classifier:
    if recipe.freeze:
        return KernelClassifier(recipe, num_classes)
    return TimmClassifier(recipe.backbone, recipe, num_classes)
