"""What is found once a dataset's images are all in: copies, conflicts, overlap with the others."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from cxrcore.datasets import Sample
from cxrcore.datasets.duplicates import conflicts, group_duplicates, overlap
from cxrcore.progress import OnProgress, Progress
from portal.datasets.models import Dataset, Item
from portal.datasets.services.samples import all_items, to_core, to_sample

CONFLICTS_KEPT = 100


def find_duplicates(dataset: Dataset) -> tuple[list[Sample], list[Item]]:
    """Every sample with its group, and the items whose group has to be saved."""
    pks, before = [], []
    for item in all_items(dataset):
        pks.append(item.pk)
        before.append(to_sample(item))
    after = group_duplicates(before)
    regrouped = [
        Item(pk=pk, duplicate_group=new.duplicate_group)
        for pk, old, new in zip(pks, before, after, strict=True)
        if old.duplicate_group != new.duplicate_group
    ]
    return after, regrouped


def make_report(
    dataset: Dataset,
    label_format: str,
    samples: Sequence[Sample],
    on_progress: OnProgress,
    besides: Sequence[Dataset] = (),
) -> dict[str, Any]:
    shared = []
    known = [known.pk for known in (dataset, *besides)]
    others = dataset.project.datasets.ready().exclude(pk__in=known)
    for done, other in enumerate(others):
        on_progress(Progress("Comparing with the other datasets", done, len(others)))
        if copies := {ours.name for ours, _ in overlap(samples, to_core(other).samples)}:
            shared.append({"name": other.name, "images": len(copies)})
    found = sorted(conflicts(samples), key=lambda conflict: not conflict.labels)  # the worse first
    return {
        "format": label_format,
        "images": len(samples),
        "boxes": sum(len(sample.boxes) for sample in samples),
        "without_patient": sum(not sample.patient_known for sample in samples),
        "duplicate_groups": len({sample.duplicate_group for sample in samples} - {""}),
        "conflict_count": len(found),
        "conflicts": [asdict(conflict) for conflict in found[:CONFLICTS_KEPT]],
        "shared": shared,
    }
