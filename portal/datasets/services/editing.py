"""Changes to labels. Experiments hold their own copies, and the imported labels are kept."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.dispatch import Signal

from cxrcore.datasets.labels import rename_labels
from cxrcore.datasets.model import Box
from cxrcore.errors import CxrError
from cxrcore.parallel import batched
from portal.datasets.models import NAME_LENGTH, Dataset, Item, boxes_to_json
from portal.jobs.services import storable

BATCH = 500

# Sent with `dataset` and `names`, inside the transaction that renames.
classes_renamed = Signal()


def set_reference(item: Item, labels: Iterable[str], boxes: Iterable[Box]) -> None:
    """Make the readers' verdict the labels that later experiments train on."""
    if item.labelled_by != Item.LabelledBy.READERS or not item.before_reading:
        item.before_reading = item.labelling
    item.boxes = boxes_to_json(boxes)
    item.labels = sorted({*labels, *(box["label"] for box in item.boxes)})
    item.labelled_by = Item.LabelledBy.READERS
    item.save(update_fields=[*item.labelling, "before_reading"])


def clear_reference(item: Item) -> None:
    """Withdraw the readers' verdict, which brings back the labels that it replaced."""
    if item.labelled_by == Item.LabelledBy.READERS and item.before_reading:
        Item.objects.filter(pk=item.pk).update(**item.before_reading, before_reading=None)


def class_name(text: str) -> str:
    name = " ".join(text.split())
    if not (0 < len(name) <= NAME_LENGTH and name == storable(name)):
        raise CxrError(f"A class needs a name of 1 to {NAME_LENGTH} characters.")
    return name


@transaction.atomic
def relabel(items: QuerySet[Item], label: str) -> tuple[int, int]:
    """Give the images this one class.

    Returns how many took it, and how many were left alone because they have a box of another.
    """
    label = class_name(label)
    boxed = items.exclude(boxes=[]).values_list("pk", "boxes")
    agreeing = [pk for pk, boxes in boxed if all(box["label"] == label for box in boxes)]
    change = {"labels": [label], "labelled_by": Item.LabelledBy.EDIT}
    changed = items.filter(boxes=[]).update(**change)
    for batch in batched(agreeing, BATCH):
        changed += Item.objects.filter(pk__in=batch).update(**change)
    return changed, len(boxed) - len(agreeing)


def restore_imported(items: QuerySet[Item]) -> int:
    """Undo relabelling, renaming and merging. What readers decided stands."""
    return items.exclude(labelled_by=Item.LabelledBy.READERS).update(
        labels=F("imported_labels"), boxes=F("imported_boxes"), labelled_by=Item.LabelledBy.IMPORT
    )


@transaction.atomic
def rename_classes(dataset: Dataset, names: Mapping[str, str]) -> dict[str, str]:
    """Rename all at once, so that two classes can swap. Classes given one name merge.

    Returns the names that changed.
    """
    names = {old: class_name(new) for old, new in names.items() if old != new}
    # Every image is locked, or a reader could give one an old name meanwhile.
    rows = dataset.items.select_for_update().order_by("pk")
    changes: dict[str, list[int]] = defaultdict(list)
    for pk, labels, boxes, before in rows.values_list("pk", "labels", "boxes", "before_reading"):
        if names.keys() & {*labels, *(before["labels"] if before else ())}:
            change = _renamed({"labels": labels, "boxes": boxes}, names)
            change["before_reading"] = before and _renamed(before, names)
            # Most images have no box, and so share one update with many others.
            changes[json.dumps(change)].append(pk)
    for change_json, pks in changes.items():
        for batch in batched(pks, BATCH):
            Item.objects.filter(pk__in=batch).update(**json.loads(change_json))
    classes_renamed.send(Dataset, dataset=dataset, names=names)
    return names


def _renamed(labelling: dict[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    boxes = [box | {"label": names.get(box["label"], box["label"])} for box in labelling["boxes"]]
    return labelling | {"labels": rename_labels(labelling["labels"], names), "boxes": boxes}
