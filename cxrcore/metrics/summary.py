"""All the metrics of a table of predictions, in one dictionary."""

from typing import Any

import numpy as np
import pandas as pd

from cxrcore.errors import CxrError
from cxrcore.metrics.classification import MEASURES, diagnose
from cxrcore.metrics.curves import box_curves, class_curves, reliability
from cxrcore.metrics.detection import box_metrics, match_table
from cxrcore.metrics.intervals import Bootstrap, mean_and_margin
from cxrcore.metrics.predictions import classes_of, patients_of
from cxrcore.metrics.subgroups import subgroups


def summarise(table: pd.DataFrame, *, curves: bool = False) -> dict[str, Any]:
    if table.empty:
        raise CxrError("There are no predictions to score.")
    classes = classes_of(table)
    bootstrap = Bootstrap(patients_of(table))
    diagnosis = diagnose(table, classes, bootstrap)
    matches = match_table(table)
    boxes = {who: box_metrics(own, bootstrap) for who, own in matches.items()}
    confusion = diagnosis.confusion[0].astype(int)
    metrics = {
        "images": len(table),
        "patients": bootstrap.patients,
        "split_patients": _split_patients(table),
        **diagnosis.estimates(),
        "majority_accuracy": float(confusion.sum(axis=1).max() / len(table)),
        "unclear": int(table["unclear"].sum()) if "unclear" in table else 0,
        "calibration_error": _calibration_error(table),
        "confusion": {"labels": classes, "counts": confusion.tolist()},
        "intervals": diagnosis.intervals(),
        "across_classes": diagnosis.across_classes(),
        **by_fold(table),
        "subgroups": subgroups(table, classes, bootstrap),
        "detection": {**boxes["model"], "baseline": boxes.get("baseline")} if boxes else None,
    }
    if curves:
        metrics["curves"] = {
            "classes": class_curves(table),
            "boxes": box_curves(matches) if matches else None,
        }
    return metrics


def by_fold(table: pd.DataFrame) -> dict[str, Any]:
    """Each fold's own figures, and their mean ± 95% interval."""
    classes = classes_of(table)
    folds = [
        {
            "fold": fold,
            "images": len(rows),
            **diagnose(rows, classes, Bootstrap(np.zeros(len(rows)), resamples=0)).estimates(),
        }
        for fold, rows in (table.groupby("fold") if "fold" in table else ())
    ]
    if len(folds) < 2:
        return {"folds": [], "across_folds": None}

    def spread(parts: list[dict[str, Any]]) -> dict[str, Any]:
        return {key: mean_and_margin(part[key] for part in parts) for key in MEASURES}

    return {
        "folds": folds,
        "across_folds": {
            "accuracy": mean_and_margin(fold["accuracy"] for fold in folds),
            "macro": spread([fold["macro"] for fold in folds]),
            "weighted": spread([fold["weighted"] for fold in folds]),
            "classes": {name: spread([f["classes"][name] for f in folds]) for name in classes},
        },
    }


def _calibration_error(table: pd.DataFrame) -> float | None:
    """How far the answer's stated probability is from how often it is right, on average."""
    if "confidence" not in table or not table["confidence"].between(0, 1).all():
        return None
    right = (table["truth"] == table["predicted"]).to_numpy()
    stated, observed, images = reliability(right, table["confidence"].to_numpy(float))
    return float(np.average(np.abs(stated - observed), weights=images))


def _split_patients(table: pd.DataFrame) -> int:
    """Patients tested in several folds, unless every fold scored the same fixed test set."""
    if "fold" not in table:
        return 0
    rows = table.groupby([patients_of(table), "fold"]).size().unstack(fill_value=0)
    repeats = table["image"].duplicated().any() if "image" in table else True
    fixed = repeats and (rows.min(axis=1) == rows.max(axis=1)).all()
    return 0 if fixed else int(((rows > 0).sum(axis=1) > 1).sum())
