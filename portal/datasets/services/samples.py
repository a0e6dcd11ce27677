"""Rows as cxrcore's samples, and back."""

from collections.abc import Iterable, Iterator

from cxrcore import datasets as core
from cxrcore.errors import CxrError
from portal.accounts.models import Project
from portal.datasets.models import (
    Dataset,
    Item,
    boxes_from_json,
    boxes_to_json,
    image_key,
)
from portal.storage import StoredFile

# The fields that a sample and an item hold alike.
SHARED_FIELDS = (
    "name",
    "patient",
    "patient_known",
    "source",
    "view",
    "sex",
    "age",
    "split",
    "duplicate_group",
)


def open_image(project: Project, sha256: str) -> StoredFile:
    return StoredFile(image_key(project.pk, sha256))


def image_ids(project: Project, sha256s: Iterable[str]) -> list[int]:
    """For a relation that keeps these images stored, whatever becomes of their datasets."""
    wanted = set(sha256s)
    ids = [pk for pk, sha256 in project.images.values_list("pk", "sha256") if sha256 in wanted]
    if len(ids) < len(wanted):
        raise CxrError("Some of the images have been deleted with their dataset.")
    return ids


def to_sample(item: Item) -> core.Sample:
    # The source's readers speak only for the labels that came with it.
    as_imported = item.labelled_by == Item.LabelledBy.IMPORT and item.labels == item.imported_labels
    reads = item.imported_reads if as_imported else []
    return core.Sample(
        file=StoredFile(item.image.key),
        sha256=item.image.sha256,
        width=item.image.width,
        height=item.image.height,
        fingerprint=bytes(item.image.fingerprint),
        labels=tuple(item.labels),
        boxes=boxes_from_json(item.boxes),
        reads=tuple(core.Read(reader, tuple(labels)) for reader, labels in reads),
        **{field: getattr(item, field) for field in SHARED_FIELDS},
    )


def to_item(sample: core.Sample, dataset: Dataset, image_id: int) -> Item:
    labels, boxes = sorted(sample.labels), boxes_to_json(sample.boxes)
    return Item(
        dataset=dataset,
        image_id=image_id,
        labels=labels,
        boxes=boxes,
        imported_labels=labels,
        imported_boxes=boxes,
        imported_reads=[[read.reader, read.labels] for read in sample.reads],
        **{field: getattr(sample, field) for field in SHARED_FIELDS},
    )


def all_items(dataset: Dataset) -> Iterator[Item]:
    items = dataset.items.select_related("image").defer("imported_boxes", "before_reading")
    return items.order_by("pk").iterator()


def to_core(dataset: Dataset) -> core.Dataset:
    """The dataset as it stands now. Excluded images are among the skipped."""
    samples, skipped = [], []
    for item in all_items(dataset):
        if item.excluded:
            skipped.append(core.Skipped(item.name, "excluded by a manager"))
        else:
            samples.append(to_sample(item))
    return core.Dataset(tuple(samples), tuple(skipped))
