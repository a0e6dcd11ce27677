"""Scoring a finished model on other data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from cxrcore.datasets.model import Dataset, Sample
from cxrcore.inference.bundle import read_seen
from cxrcore.metrics.predictions import to_table
from cxrcore.metrics.summary import summarise
from cxrcore.metrics.typical import place_boxes, typical_boxes
from cxrcore.progress import OnProgress, silent
from cxrcore.studies.external import select_external, set_apart
from cxrcore.studies.report import count_reasons, exclusion_notes, score_notes

if TYPE_CHECKING:
    from cxrcore.inference.predictor import Predictor


def evaluate(
    predictor: "Predictor",
    dataset: Dataset,
    *,
    training_samples: Sequence[Sample] = (),
    on_progress: OnProgress = silent,
) -> tuple[dict[str, Any], pd.DataFrame]:
    """The metrics of a report, with `overlap`, and the predictions behind them.

    `training_samples` may be a whole study's: those that this model never saw are passed over.
    """
    card = predictor.card
    seen = read_seen(predictor.folder)
    training = [sample for sample in training_samples if sample.sha256 in seen]
    chosen = select_external(dataset, card.recipe, card.classes)
    samples, overlap = set_apart(chosen.samples, training, seen)
    # Without the training boxes, the baseline is fitted on these, which only flatters it.
    typical = typical_boxes(training or samples)
    predictions = (
        replace(prediction, typical_boxes=place_boxes(typical, prediction.sample))
        for prediction in predictor.score_samples(samples, 0, on_progress)
    )
    table = to_table(predictions, chest_boxes=card.recipe.chest_boxes)
    metrics = summarise(table, curves=True)
    excluded = count_reasons((*dataset.skipped, *chosen.excluded))
    return metrics | {
        "model": {"name": card.name, "version": card.version},
        "overlap": overlap,
        "excluded": excluded,
        "notes": [*exclusion_notes(excluded), *score_notes(metrics)],
    }, table
