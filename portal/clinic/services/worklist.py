"""A batch's results, most urgent first, as a table and as a report to print."""

from collections import Counter
from typing import Any

from django.template.loader import render_to_string

from cxrcore import DISCLAIMER
from cxrcore.colours import class_colours
from cxrcore.datasets.labels import class_key, is_no_finding
from cxrcore.inference.card import Result
from portal.clinic.models import Batch

_THE_REST = ("other", "others", "rest", "negative", "noncovid", "noncovid19", "notcovid19")


def risk(result: Result) -> float | None:
    """The probability of any finding. If every class is a finding, that of the answer."""
    if result.label is None:
        return None
    names = result.probabilities
    calm = [name for name in names if is_no_finding(name)]
    calm = calm or [name for name in names if class_key(name) in _THE_REST]
    if not calm:
        return names[result.label]
    return round(max(0, 1 - sum(names[name] for name in calm)), 6)


def summary(batch: Batch) -> dict[str, Any]:
    rows = list(batch.rows.values_list("result", flat=True))
    colours = class_colours(batch.release.bundle.card["classes"])
    labels = Counter(row["label"] for row in rows)
    return {
        "files": len(rows),
        "colours": colours,
        "labels": [(name, colour, labels[name]) for name, colour in colours.items()],
        "unclear": sum(row["unclear"] for row in rows),
        "undiagnosed": labels[None],
    }


def as_csv(batch: Batch) -> str:
    import pandas as pd  # slow to import, and the rest of serving does without it

    from cxrcore.tables import write_table

    release = batch.release
    classes = release.bundle.card["classes"]
    table = [
        {
            **{key: result[key] for key in ("file", "status", "label", "unclear")},
            "risk": urgency,
            **{f"p({name})": result["probabilities"].get(name) for name in classes},
            "boxes": "; ".join(
                f"{b['label']} {b['score']:.2f} {b['xyxy']}" for b in result["boxes"]
            ),
            "reason": result["reason"],
            "warnings": " ".join(result["warnings"]),
            "model": release.model.name,
            "version": release.version,
            "limits": " ".join(release.limits),
        }
        for urgency, result in batch.rows.values_list("risk", "result")
    ]
    return write_table(pd.DataFrame(table))


def as_report(batch: Batch) -> str:
    """One HTML file that needs nothing else."""
    context = {"batch": batch, "rows": batch.rows.all(), "disclaimer": DISCLAIMER}
    return render_to_string("clinic/report.html", context | summary(batch))
