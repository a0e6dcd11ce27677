from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from portal.accounts.models import Project


def seconds_ago(seconds: float) -> models.Expression:
    """By the database's clock, which is the only one that all machines share."""
    return Now() - timedelta(seconds=seconds)


class Queue(models.TextChoices):
    DEFAULT = "default", "Imports and batches"
    CPU = "cpu", "Training on CPUs"
    GPU = "gpu", "Training on GPUs"


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)


class Job(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="jobs")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    title = models.TextField()
    kind = models.CharField(max_length=200)  # "module:function"
    arguments = models.JSONField(default=dict)
    queue = models.CharField(max_length=10, choices=Queue.choices, default=Queue.DEFAULT)

    state = models.CharField(max_length=10, choices=State.choices, default=State.QUEUED)
    # Each claim raises it. A process may write only while this is still its number.
    attempt = models.PositiveIntegerField(default=0)
    interruptions = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)

    stage = models.TextField(blank=True)
    progress = models.FloatField(default=0)  # of the stage, from 0 to 1
    seconds_left = models.FloatField(null=True)
    log = models.TextField(blank=True)
    error = models.TextField(blank=True)

    created = models.DateTimeField(auto_now_add=True)
    sent = models.DateTimeField(null=True)
    started = models.DateTimeField(null=True)
    heartbeat = models.DateTimeField(null=True)
    finished = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["state", "queue"])]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        assert self.project
        return reverse("jobs:job", args=[self.project.slug, self.pk])

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def can_retry(self) -> bool:
        return self.state in (State.FAILED, State.CANCELLED)

    @property
    def seconds(self) -> float | None:
        """How long the latest attempt has run."""
        if not self.started:
            return None
        return ((self.finished or timezone.now()) - self.started).total_seconds()

    @property
    def has_no_worker(self) -> bool:
        return self.active and not Worker.alive().filter(queue=self.queue).exists()


class Worker(models.Model):
    """A process that takes jobs from one queue."""

    name = models.CharField(max_length=300, unique=True)
    queue = models.CharField(max_length=10, choices=Queue.choices)
    slots = models.PositiveIntegerField()
    gpus = models.JSONField(default=list)
    started = models.DateTimeField(auto_now_add=True)
    heartbeat = models.DateTimeField()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def alive(cls) -> models.QuerySet["Worker"]:
        return cls.objects.filter(heartbeat__gte=seconds_ago(settings.JOB_TIMEOUT))
