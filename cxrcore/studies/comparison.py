"""Experiments side by side, with a paired interval for each difference where that is sound."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cxrcore.metrics.classification import diagnose
from cxrcore.metrics.detection import match_table
from cxrcore.metrics.intervals import Bootstrap, average, interval, number
from cxrcore.metrics.predictions import classes_of, patients_of
from cxrcore.studies.wording import HEADLINE_NAMES, split_by_image

Entry = tuple[str, Mapping[str, Any], pd.DataFrame | None]


def compare(entries: Sequence[Entry]) -> dict[str, Any]:
    """From (name, report, predictions). Differences are from the first entry."""
    tables = [None if table is None else _in_order(table) for _, _, table in entries]
    reference = tables[0]
    paired = [_same_test(reference, table) for table in tables]
    differences: list[dict[str, Any] | None] = [None] * len(entries)
    if reference is not None and any(paired[1:]):
        # One set of resamples for all, so that what is hard for every model cancels.
        bootstrap = Bootstrap(patients_of(reference))
        base = _draws(reference, bootstrap)
        for at, table in enumerate(tables):
            if at and paired[at]:
                draws = _draws(table, bootstrap)
                differences[at] = {
                    key: {"value": number(gap[0]), "interval": interval(gap)}
                    for key in HEADLINE_NAMES
                    if key in base and key in draws
                    for gap in [draws[key] - base[key]]
                }
    return {
        "experiments": [
            {"name": name, "difference": difference, **_summary(report)}
            for (name, report, _), difference in zip(entries, differences, strict=True)
        ]
    }


def _in_order(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(["sha256", "image", "fold"], ignore_index=True)


def _same_test(one: pd.DataFrame | None, other: pd.DataFrame | None) -> bool:
    """The same images, in the same folds, with the same labels."""
    if one is None or other is None:
        return False
    # A detector's truth follows its answer where an image has several findings.
    labels = "findings" if "findings" in one and "findings" in other else "truth"
    return all(one[key].tolist() == other[key].tolist() for key in ("sha256", "fold", labels))


def _draws(table: pd.DataFrame, bootstrap: Bootstrap) -> dict[str, np.ndarray]:
    diagnosis = diagnose(table, classes_of(table), bootstrap)
    draws = {key: diagnosis.macro(key) for key in ("sensitivity", "f1", "auc")}
    if matches := match_table(table.drop(columns="typical_boxes", errors="ignore")):
        draws["hit_rate"] = average(matches["model"].hit_rates(0.3, bootstrap))
    return {"accuracy": diagnosis.accuracy, **draws}


def _summary(report: Mapping[str, Any]) -> dict[str, Any]:
    kept = ("images", "accuracy", "macro", "classes", "intervals", "detection")
    study, audit = report.get("study", {}), report.get("audit", {})
    return {
        **{key: report.get(key) for key in kept},
        "by_image": split_by_image(report),
        "left_out": sum(study.get("excluded", {}).values()),
        "shortcuts": [name for name, own in audit.get("classes", {}).items() if own["shortcut"]],
        "audited": bool(audit.get("complete")),
        "study": {key: study[key] for key in ("paper", "claims") if key in study},
    }
