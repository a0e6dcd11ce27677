"""Which images an epoch shows, in what order, and in which variants."""

import numpy as np

from cxrcore.recipe import PAPER_VARIANTS, Recipe
from cxrcore.training.augment import View


def balance(samples: np.ndarray, labels: np.ndarray, recipe: Recipe) -> list[View]:
    """The training images, with two flips more of each one outside the largest class if asked."""
    counts = np.bincount(labels[samples])
    minority = recipe.balance_classes & (counts < counts.max())
    return [
        View(sample, flip)
        for sample in samples.tolist()
        for flip in range(3 if minority[labels[sample]] else 1)
    ]


def variants(recipe: Recipe) -> range:
    """Every variant that training may ask for."""
    if recipe.augmentation == "none":
        return range(1)
    if recipe.augmentation in PAPER_VARIANTS:
        return range(PAPER_VARIANTS[recipe.augmentation])
    # Unless features are cached, each is drawn afresh every time. Six cover every kind of change.
    return range(recipe.views) if recipe.freeze else range(1, 7)


def draw_epoch(
    views: list[View], labels: np.ndarray, recipe: Recipe, rng: np.random.Generator
) -> list[list[View]]:
    """One epoch's batches."""
    choices = variants(recipe)
    if recipe.augmentation in PAPER_VARIANTS:
        shown = [view._replace(variant=variant) for view in views for variant in choices]
    else:
        drawn = rng.choice(choices, len(views)).tolist()
        shown = [view._replace(variant=v) for view, v in zip(views, drawn, strict=True)]
    if recipe.balanced_batches:
        order = _take_turns(labels[[view.sample for view in shown]], rng)
    else:
        order = rng.permutation(len(shown))
    # A short last batch would upset batch norm. Other images are left over in each epoch.
    size = min(recipe.batch_size, len(order))
    batches = order[: len(order) // size * size].reshape(-1, size)
    return [[shown[i] for i in batch] for batch in batches.tolist()]


def _take_turns(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An order in which the classes alternate, the smaller ones repeating as needed."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    rounds = -(-len(labels) // len(members))
    columns = [np.resize(rng.permutation(rows), rounds) for rows in members]
    return np.stack(columns, axis=1).ravel()[: len(labels)]


def draw_sides(batches: int, recipe: Recipe, rng: np.random.Generator) -> list[int]:
    """Each batch's input size. Paper A draws 320 to 608 around its 448, every ten batches."""
    if not recipe.multi_scale:
        return [recipe.image_size] * batches
    low, high = (max(2, round(recipe.image_size * side / 448 / 32)) for side in (320, 608))
    return np.repeat(32 * rng.integers(low, high + 1, batches // 10 + 1), 10)[:batches].tolist()


def class_weights(labels: np.ndarray, classes: int) -> np.ndarray:
    """Inverse to each class's share, so that the average example weighs one."""
    counts = np.bincount(labels, minlength=classes)
    return np.where(counts, len(labels) / np.count_nonzero(counts) / counts.clip(1), 1)
