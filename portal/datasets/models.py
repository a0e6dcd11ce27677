from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse

from cxrcore.datasets.model import Box
from portal.accounts.models import Project
from portal.jobs.models import Job

NAME_LENGTH = 100


def image_key(project_id: int, sha256: str) -> str:
    return f"images/{project_id}/{sha256[:2]}/{sha256}"


def thumbnail_key(project_id: int, sha256: str) -> str:
    return f"thumbnails/{project_id}/{sha256[:2]}/{sha256}.jpg"


def boxes_to_json(boxes: Iterable[Box]) -> list[dict[str, Any]]:
    return [{"label": box.label, "xyxy": list(box.xyxy), "reader": box.reader} for box in boxes]


def boxes_from_json(boxes: Iterable[dict[str, Any]]) -> tuple[Box, ...]:
    return tuple(Box(box["label"], tuple(box["xyxy"]), reader=box["reader"]) for box in boxes)


class Image(models.Model):
    """One picture, stored once for a project and never changed.

    It stays for as long as any row refers to it. To outlive a dataset, keep a relation to it.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="images")
    sha256 = models.CharField(max_length=64)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    fingerprint = models.BinaryField(default=b"")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "sha256"], name="image_once")]

    def __str__(self) -> str:
        return self.sha256[:12]

    @property
    def key(self) -> str:
        return image_key(self.project_id, self.sha256)


class DatasetQuerySet(models.QuerySet["Dataset"]):
    def ready(self) -> "DatasetQuerySet":
        return self.filter(state=Dataset.State.READY)


class Dataset(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft"  # its files are arriving, or its preview awaits a decision
        FILLING = "filling"  # a job is adding its images, or was interrupted
        READY = "ready"

    project = models.ForeignKey(Project, models.CASCADE, related_name="datasets")
    name = models.CharField(max_length=NAME_LENGTH)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    origin = models.TextField(blank=True, help_text="Where the images came from, and on what terms")
    # What the import found: its format, conflicting copies, images that other datasets have too.
    report = models.JSONField(default=dict, blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    created = models.DateTimeField(auto_now_add=True)

    objects = DatasetQuerySet.as_manager()

    class Meta:
        ordering = ["-created", "-pk"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="dataset_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("datasets:detail", args=[self.project.slug, self.pk])

    @property
    def is_ready(self) -> bool:
        return self.state == self.State.READY

    @property
    def upload_prefix(self) -> str:
        return f"uploads/{self.project_id}/{self.pk}"

    @property
    def export_prefix(self) -> str:
        return f"exports/{self.project_id}/{self.pk}"


class Item(models.Model):
    """An image as one dataset has it: its name, patient and labels."""

    class LabelledBy(models.TextChoices):
        IMPORT = "import", "Imported"
        EDIT = "edit", "Relabelled by a manager"
        READERS = "readers", "Read in the reading room"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="items")
    image = models.ForeignKey(Image, models.RESTRICT, related_name="items")
    name = models.TextField()
    patient = models.TextField()
    patient_known = models.BooleanField(default=True)
    # Sorted, so that equal sets are equal values. Includes the boxes' labels; empty is unlabelled.
    labels = models.JSONField(default=list, blank=True)
    boxes = models.JSONField(default=list, blank=True)
    labelled_by = models.CharField(max_length=10, choices=LabelledBy, default=LabelledBy.IMPORT)
    # The three fields above as they were before readers set them, should the readers withdraw.
    before_reading = models.JSONField(null=True, blank=True)
    imported_labels = models.JSONField(default=list, blank=True)
    imported_boxes = models.JSONField(default=list, blank=True)
    imported_reads = models.JSONField(default=list, blank=True)  # [[reader, labels], ...]
    source = models.TextField(blank=True)
    view = models.TextField(blank=True)
    sex = models.TextField(blank=True)
    age = models.FloatField(null=True, blank=True)
    split = models.TextField(blank=True)
    excluded = models.BooleanField(default=False)
    duplicate_group = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "name"], name="item_once")]
        # The pages count from these alone, in their order, without reading or sorting rows.
        indexes = [
            models.Index(
                fields=["dataset", "excluded", "labels", "source", "view", "sex", "age"],
                name="item_facets",
            ),
            models.Index(fields=["dataset", "patient", "excluded"], name="item_patients"),
            models.Index(fields=["dataset", "duplicate_group"], name="item_duplicates"),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("datasets:item", args=[self.dataset.project.slug, self.pk])

    @property
    def labelling(self) -> dict[str, Any]:
        return {"labels": self.labels, "boxes": self.boxes, "labelled_by": self.labelled_by}

    @property
    def file_name(self) -> str:
        return self.name.rpartition("/")[2]


class Skip(models.Model):
    """A file or row that an import left out."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="skips")
    item = models.TextField()
    reason = models.TextField()

    def __str__(self) -> str:
        return f"{self.item}: {self.reason}"


class Intake(models.Model):
    """The files that a dataset is to be made from, and how to read them. Gone once it is ready."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, related_name="intake")
    server_path = models.TextField(blank=True)
    # An upload is its files end to end, cut into parts. It lists [path, size, time] for each.
    manifest = models.JSONField(default=list, blank=True)
    upload_size = models.PositiveBigIntegerField(default=0)
    options = models.JSONField(default=dict, blank=True)
    preview = models.JSONField(null=True, blank=True)
    touched = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"Files for {self.dataset}"


class Export(models.Model):
    """A zip of a dataset in one label format. It is made by a job, and kept for a day."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="exports")
    format = models.CharField(max_length=20)
    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="+")
    size = models.PositiveBigIntegerField(null=True)  # set once the zip is stored
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.dataset} as {self.format}"

    @property
    def key(self) -> str:
        return f"{self.dataset.export_prefix}/{self.pk}.zip"
