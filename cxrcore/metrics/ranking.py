"""How well a score ranks one class above the rest: AUC and average precision."""

import numpy as np

from cxrcore.metrics.intervals import Bootstrap, ratio

_MOST_LEVELS = 400  # resamples pool neighbouring scores beyond this; the estimate itself never does


def areas(
    positive: np.ndarray, scores: np.ndarray, bootstrap: Bootstrap
) -> tuple[np.ndarray, np.ndarray]:
    """AUC and average precision, each [1 + resamples]."""
    # Both areas change only at a positive's score, so rows are counted at and between those.
    levels = np.unique(scores[positive])
    few = levels[:: len(levels) // _MOST_LEVELS + 1]
    auc, precision = _areas(bootstrap.count(*_cells(positive, scores, few)))
    cells, size = _cells(positive, scores, levels)
    auc[:1], precision[:1] = _areas(np.bincount(cells, minlength=size)[None].astype(float))
    return auc, precision


def _cells(positive: np.ndarray, scores: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, int]:
    step = np.searchsorted(levels, scores, "left") + np.searchsorted(levels, scores, "right")
    return step * 2 + positive, (2 * len(levels) + 1) * 2


def _areas(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from_top = counts.reshape(len(counts), -1, 2)[:, ::-1]
    negatives, positives = from_top[..., 0], from_top[..., 1]
    false, true = negatives.cumsum(axis=1), positives.cumsum(axis=1)
    beaten = (negatives * (true - positives / 2)).sum(axis=1)
    precision = (positives * true / np.maximum(true + false, 1)).sum(axis=1)
    # With no negative, any ranking has a precision of 1, which says nothing.
    return (
        ratio(beaten, true[:, -1] * false[:, -1]),
        ratio(precision, true[:, -1] * (false[:, -1] > 0)),
    )


def sweep(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score from the top down, with the true and false positives from it up."""
    levels, step = np.unique(-scores, return_inverse=True)
    true = np.bincount(step[positive], minlength=len(levels)).cumsum()
    false = np.bincount(step[~positive], minlength=len(levels)).cumsum()
    return -levels, true, false
