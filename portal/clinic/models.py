from uuid import uuid4

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from portal.accounts.models import Project
from portal.experiments.models import Bundle
from portal.jobs.models import Job


class PublishedModel(models.Model):
    """A name that clinics call. Which version answers to it can change at any time."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="published_models")
    name = models.SlugField(max_length=50)
    live = models.OneToOneField("Release", models.SET_NULL, null=True, related_name="serves")
    # Answers the requests that name no model.
    is_default = models.BooleanField(default=False)

    class Meta:
        ordering = ["-is_default", "name"]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_published_name"),
            models.UniqueConstraint(
                fields=["project"], condition=models.Q(is_default=True), name="one_default_model"
            ),
        ]

    def __str__(self) -> str:
        return self.name


class Release(models.Model):
    """One version of a published model. It never changes."""

    model = models.ForeignKey(PublishedModel, models.CASCADE, related_name="releases")
    version = models.PositiveIntegerField()
    bundle = models.ForeignKey(Bundle, models.RESTRICT, related_name="releases")
    thresholds = models.JSONField(default=dict)
    limits = models.JSONField(default=list)
    reason = models.TextField(blank=True)  # why it was published in spite of the release gate
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-version"]
        constraints = [models.UniqueConstraint(fields=["model", "version"], name="one_version")]

    def __str__(self) -> str:
        return f"{self.model.name} version {self.version}"


class Clinic(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="clinics")
    name = models.CharField(max_length=100)
    requests_per_minute = models.PositiveIntegerField(default=6000)  # for each key
    keep_images = models.BooleanField(
        default=False,
        help_text="Only if the clinic has agreed. Headers are removed; text in the picture is not.",
    )
    suspended = models.BooleanField(default=False, help_text="Its keys are refused meanwhile.")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_clinic_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("clinic:clinic", args=[self.project.slug, self.pk])

    @property
    def kept_prefix(self) -> str:
        return f"clinics/{self.project_id}/{self.pk}"


class Key(models.Model):
    """A clinic's secret. Only its hash is kept, and its last characters to tell keys apart."""

    clinic = models.ForeignKey(Clinic, models.CASCADE, related_name="keys")
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)
    created = models.DateTimeField(auto_now_add=True)
    revoked = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"…{self.ending}"


class Channel(models.TextChoices):
    REST = "rest", "REST"
    BATCH = "batch", "Batch"
    PAGE = "page", "Page"
    DICOM = "dicom", "DICOM"


class Outcome(models.TextChoices):
    OK = "ok", "Answered"
    REJECTED = "rejected", "Not a frontal chest"
    ERROR = "error", "Unreadable"
    LIMITED = "limited", "Over a limit"


class Call(models.Model):
    """Who asked what of which model. File names and headers identify patients, and stay out."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="calls", db_index=False)
    clinic = models.ForeignKey(Clinic, models.RESTRICT, null=True, related_name="calls")
    caller = models.CharField(max_length=150)  # a key's ending, a user's name or an AE title
    release = models.ForeignKey(Release, models.RESTRICT, null=True, related_name="calls")
    channel = models.CharField(max_length=10, choices=Channel.choices)
    outcome = models.CharField(max_length=10, choices=Outcome.choices)
    label = models.TextField(blank=True)
    unclear = models.BooleanField(default=False)
    milliseconds = models.FloatField(null=True)
    time = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["project", "time"])]

    def __str__(self) -> str:
        return f"{self.caller} at {self.time}"


class Batch(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="batches")
    clinic = models.ForeignKey(Clinic, models.RESTRICT, null=True, related_name="batches")
    caller = models.CharField(max_length=150)
    release = models.ForeignKey(Release, models.RESTRICT, related_name="batches")
    job = models.OneToOneField(Job, models.RESTRICT, null=True, related_name="+")
    # The names of the files that wait in storage. None once they have been removed.
    uploads = models.JSONField(null=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return f"Batch {self.id.hex[:8]}"

    def get_absolute_url(self) -> str:
        return reverse("clinic:batch", args=[self.project.slug, self.pk])

    @property
    def prefix(self) -> str:
        return f"uploads/batches/{self.id}"  # backups leave uploads/ out

    @property
    def state(self) -> str:
        return self.job.state if self.job else "queued"


class Row(models.Model):
    """One file of a batch. Rows are stored in the order of the worklist."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="rows")
    risk = models.FloatField(null=True)  # None for a file with no diagnosis
    result = models.JSONField()  # less its `model`, which is the same for the whole batch

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.result["file"]
