"""Making probabilities mean what they say, on validation data."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from cxrcore.datasets.model import Sample
from cxrcore.inference.answers import calibrate
from cxrcore.inference.card import Card


def fit_calibration(
    card: Card, logits: np.ndarray, samples: Sequence[Sample]
) -> tuple[float, float]:
    """Temperature scaling, and for a detector the bar for "no finding"."""
    truth = np.array(
        [[name in sample.labels for name in card.classes] for sample in samples], float
    )
    truth /= truth.sum(axis=1, keepdims=True)
    # Platt's softened targets: a few images that are all right do not prove certainty.
    doubt = 1 / (len(samples) + 2)
    truth = truth * (1 - doubt) + doubt / len(card.classes)

    def log_loss(calibration: np.ndarray) -> float:
        probabilities = calibrate(card, logits, calibration.tolist())
        return -(truth * np.log(probabilities.clip(1e-300))).sum(axis=1).mean()

    slope, offset = minimize(log_loss, [1.0, -2.0], bounds=[(0.05, 20), (-20, 0)]).x
    return float(slope), float(offset)
