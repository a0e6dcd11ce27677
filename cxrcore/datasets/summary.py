"""A dataset in figures."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from cxrcore.datasets.duplicates import conflicts
from cxrcore.datasets.model import Dataset


def summarise(dataset: Dataset) -> dict[str, Any]:
    samples = dataset.samples
    boxes = Counter(box.label for sample in samples for box in sample.boxes)
    return {
        "images": len(samples),
        "patients": len({sample.patient for sample in samples}),
        "images_without_patient": sum(not sample.patient_known for sample in samples),
        "classes": _sorted(Counter(label for sample in samples for label in sample.labels)),
        "unlabelled": sum(not sample.labels for sample in samples),
        "several_findings": sum(len(sample.labels) > 1 for sample in samples),
        "boxes": boxes.total(),
        "boxes_by_class": _sorted(boxes),
        "sources": _sorted(Counter(sample.source for sample in samples)),
        "splits": _sorted(Counter(sample.split for sample in samples if sample.split)),
        "duplicate_groups": len({sample.duplicate_group for sample in samples} - {""}),
        "conflicts": [asdict(conflict) for conflict in conflicts(samples)],
        "skipped": [asdict(skipped) for skipped in dataset.skipped],
    }


def _sorted(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items()))
