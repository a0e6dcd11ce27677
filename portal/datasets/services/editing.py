"""Changes to labels. Experiments hold their own copies, and the imported labels are kept."""

from collections.abc import Iterable, Mapping

from django.db import transaction
from django.db.models import F, QuerySet

from cxrcore.datasets.model import Box
from cxrcore.errors import CxrError
from portal.datasets.models import NAME_LENGTH, Dataset, Item, boxes_to_json
from portal.datasets.services.counts import summary
from portal.jobs.services import storable

BATCH = 500


def set_reference(item: Item, labels: Iterable[str], boxes: Iterable[Box]) -> None:
    """Make the readers' verdict the labels that later experiments train on."""
    item.boxes = boxes_to_json(boxes)
    item.labels = sorted({*labels, *(box["label"] for box in item.boxes)})
    item.labelled_by = Item.LabelledBy.READERS
    item.save(update_fields=["labels", "boxes", "labelled_by"])


def clear_reference(item: Item) -> None:
    """Withdraw the readers' verdict, which brings back the imported labels."""
    if item.labelled_by == Item.LabelledBy.READERS:
        item.labels, item.boxes = item.imported_labels, item.imported_boxes
        item.labelled_by = Item.LabelledBy.IMPORT
        item.save(update_fields=["labels", "boxes", "labelled_by"])


def set_excluded(items: QuerySet[Item], excluded: bool) -> int:
    return items.update(excluded=excluded)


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
    for start in range(0, len(agreeing), BATCH):
        changed += Item.objects.filter(pk__in=agreeing[start : start + BATCH]).update(**change)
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
    affected = [list(labels) for labels in summary(dataset).label_sets if names.keys() & labels]
    items = dataset.items.filter(labels__in=affected).select_for_update()
    by_labels: dict[tuple[str, ...], list[int]] = {}
    boxed = []
    for pk, labels, boxes in items.values_list("pk", "labels", "boxes"):
        by_labels.setdefault(tuple(labels), []).append(pk)
        if any(box["label"] in names for box in boxes):
            renamed = [box | {"label": names.get(box["label"], box["label"])} for box in boxes]
            boxed.append(Item(pk=pk, boxes=renamed))
    for labels, pks in by_labels.items():
        merged = sorted({names.get(label, label) for label in labels})
        for start in range(0, len(pks), BATCH):
            Item.objects.filter(pk__in=pks[start : start + BATCH]).update(labels=merged)
    Item.objects.bulk_update(boxed, ["boxes"], batch_size=BATCH)
    return names
