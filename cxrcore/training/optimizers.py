"""A recipe's optimiser and learning-rate schedule."""

import math

import torch
from torch.optim import Optimizer

from cxrcore.network import Network
from cxrcore.recipe import Recipe


def create_optimizer(network: Network, recipe: Recipe) -> Optimizer:
    trained = [weights for weights in network.parameters() if weights.requires_grad]
    groups = [
        {"params": [w for w in trained if w.ndim > 1], "weight_decay": recipe.weight_decay},
        {"params": [w for w in trained if w.ndim <= 1], "weight_decay": 0.0},
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, recipe.learning_rate, momentum=0.9, foreach=True)
    adam = torch.optim.AdamW if recipe.optimizer == "adamw" else torch.optim.Adam
    return adam(groups, recipe.learning_rate, fused=True)


def learning_rate(recipe: Recipe, step: int, steps: int) -> float:
    """A function of the step alone, so that a resumed run needs no scheduler state."""
    if recipe.schedule == "constant":
        return recipe.learning_rate
    warm_up = 0.3 * steps if recipe.schedule == "one-cycle" else min(0.05 * steps, 1000)
    if step < warm_up:
        return recipe.learning_rate * min(1, (step + 1) / warm_up)
    if recipe.schedule == "step":
        return recipe.learning_rate * 0.01 ** (step // 50_000)
    return recipe.learning_rate * (1 + math.cos(math.pi * (step - warm_up) / (steps - warm_up))) / 2
