"""The words and number formats that the terminal, the pages and the tables share."""

from collections.abc import Mapping, Sequence
from typing import Any

UNDEFINED = "undefined"

# The papers call three different things "accuracy", so the bare word is never shown.
OVERALL = "Overall accuracy"
MEASURE_NAMES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "mcc": "MCC",
    "accuracy": "One-against-rest accuracy",
    "auc": "AUC",
    "average_precision": "Average precision",
}
HEADLINE_NAMES = {
    "accuracy": OVERALL,
    "sensitivity": "Macro sensitivity",
    "f1": "Macro F1",
    "auc": "Macro AUC",
    "hit_rate": "Hit rate at IoU 0.3",
    "baseline": "Typical box's hit rate",
}
PROBE_NAMES = {"source": "the source", "file": "file properties", "rim": "the outer rim"}
SPLIT_NAMES = {
    "patient": "split by patient",
    "image": "split by image",
    "source": "one source left out",
}
_DECIMAL = {"mcc", "auc", "average_precision"}


def figure(value: float | None, measure: str = "", sign: str = "") -> str:
    """A percentage, except for the measures that the field writes as decimals."""
    if value is None:
        return UNDEFINED
    return (f"{value:{sign}.3f}" if measure in _DECIMAL else f"{value:{sign}.1%}").replace("-", "−")


def span(interval: Sequence[float] | None, measure: str = "", sign: str = "") -> str:
    ends = [figure(end, measure, sign).removesuffix("%") for end in interval or ()]
    return (" to " if sign or "−" in "".join(ends) else "–").join(ends)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)


def split_by_image(report: Mapping[str, Any]) -> bool:
    """Such a result is labelled wherever it is shown."""
    return report.get("study", {}).get("split") == "image" or bool(report.get("split_patients"))


def basis(report: Mapping[str, Any]) -> str:
    """What the scores were measured on."""
    counts = (
        f"{counted(report['images'], 'prediction')} for {counted(report['patients'], 'patient')}"
    )
    parts = [counts + (f" in {len(report['folds'])} folds" if report["folds"] else "")]
    if split := "image" if split_by_image(report) else report.get("study", {}).get("split"):
        parts.append(SPLIT_NAMES[split])
    return f"{', '.join(parts)}."
