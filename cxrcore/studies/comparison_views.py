"""The tables and figures of a comparison."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cxrcore.colours import BLUE
from cxrcore.datasets.labels import class_key, spellings
from cxrcore.studies.charts import Figure, axis, dots, forest, guide
from cxrcore.studies.sheet import Cell, Entry, Table
from cxrcore.studies.tables import claims_table, headline
from cxrcore.studies.wording import HEADLINE_NAMES, OVERALL, listed

Comparison = Mapping[str, Any]


def _name(experiment: Comparison) -> str:
    return experiment["name"] + " (split by image)" * experiment["by_image"]


def comparison_tables(comparison: Comparison) -> dict[str, Table]:
    experiments = comparison["experiments"]
    scored = [(_name(own), own, headline(own) if own["classes"] else {}) for own in experiments]
    keys = [key for key in HEADLINE_NAMES if any(key in cells for _, _, cells in scored)]
    found = {
        "scores": Table(
            "Side by side",
            "Ranges are 95% intervals from a bootstrap over patients.",
            [
                "Experiment",
                "Images",
                "Left out",
                *(HEADLINE_NAMES[key] for key in keys),
                "Shortcut",
            ],
            [
                [name, own["images"] or 0, own["left_out"]]
                + [cells.get(key, "") for key in keys]
                + [listed(own["shortcuts"]) or ("none found" if own["audited"] else "not known")]
                for name, own, cells in scored
            ],
        )
    }
    if paired := [own for own in experiments if own["difference"]]:
        shared = [key for key in keys if any(key in own["difference"] for own in paired)]
        found["differences"] = Table(
            f"Difference from {_name(experiments[0])}",
            "Paired: each resample of patients scores both experiments. A marked interval "
            "excludes zero. It does not cover the luck of training, so repeat a close call with "
            "other seeds.",
            ["Experiment", *(HEADLINE_NAMES[key] for key in shared)],
            [
                [_name(own), *(_difference(own["difference"], key) for key in shared)]
                for own in paired
            ],
        )
    usual = spellings(name for own in experiments for name in own["classes"])
    classes = sorted(set(usual.values()))
    found["sensitivity"] = Table(
        "Sensitivity for each class",
        "",
        ["Experiment", *classes],
        [[_name(own), *(_sensitivity(own, name) for name in classes)] for own in experiments],
    )
    for at, own in enumerate(experiments):
        if own["classes"] and (claims := claims_table(own)):
            found[f"claims_{at + 1}"] = replace(claims, title=f"{_name(own)}, beside its paper")
    return found


def _difference(differences: Comparison, key: str) -> Entry:
    if not (own := differences.get(key)):
        return ""
    low, high = own["interval"] or (0, 0)
    return Cell(own["value"], key, own["interval"], sign="+", flagged=low > 0 or high < 0)


def _sensitivity(experiment: Comparison, usual: str) -> Entry:
    name = next((name for name in experiment["classes"] if class_key(name) == class_key(usual)), "")
    if not name:
        return ""
    interval = experiment["intervals"]["classes"][name]["sensitivity"]
    return Cell(experiment["classes"][name]["sensitivity"], interval=interval)


def comparison_figures(comparison: Comparison) -> dict[str, Figure]:
    experiments = comparison["experiments"]
    found = {}
    if scored := [own for own in experiments if own["classes"]]:
        points = [(at, e["accuracy"], e["intervals"]["accuracy"]) for at, e in enumerate(scored)]
        x = axis(OVERALL, tickformat=".1~%", hoverformat=".1%")
        spec = forest([*map(_name, scored)], [dots(OVERALL, BLUE, points)], x, row=36)
        found["scores"] = Figure(OVERALL, "With 95% intervals.", spec)
    if paired := [own for own in experiments if own["difference"]]:
        gaps = [own["difference"]["accuracy"] for own in paired]
        points = [(at, gap["value"], gap["interval"]) for at, gap in enumerate(gaps)]
        data = [guide([0, 0], [-0.5, len(paired)]), dots("Difference", BLUE, points)]
        x = axis("Difference in overall accuracy", tickformat="+.1~%", hoverformat="+.1%")
        found["differences"] = Figure(
            "Paired difference",
            f"From {_name(experiments[0])}. Where an interval crosses zero, neither is ahead.",
            forest([*map(_name, paired)], data, x, row=36),
        )
    return found
