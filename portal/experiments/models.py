"""Rows point at files in storage, and only once those files are whole."""

from collections.abc import Iterable
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.urls import reverse

from portal.accounts.models import Project
from portal.datasets.models import Dataset, Image
from portal.jobs.models import ACTIVE, Job, State

NAME_LENGTH = 200
COMMENT_LENGTH = 2000


def new_prefix(kind: str, project: Project) -> str:
    """A place in storage that is never used twice, so that what is read from it can be cached."""
    return f"{kind}/{project.pk}/{uuid4().hex}"


class Results(models.Model):
    """The report and the predictions of a finished experiment or evaluation."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    prefix = models.CharField(max_length=200)
    files = models.JSONField()  # their names
    # The few figures that lists show, so that a list never opens a report.
    summary = models.JSONField()
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return str(self.owner)

    @property
    def owner(self) -> "Experiment | Evaluation":
        return self.experiment if hasattr(self, "experiment") else self.evaluation


class ExperimentQuerySet(models.QuerySet["Experiment"]):
    def with_jobs(self) -> "ExperimentQuerySet":
        """All that a state or a list needs, in two queries."""
        folds = models.Prefetch("folds", Fold.objects.select_related("job"))
        related = self.select_related("project", "user", "results", "report_job", "bundle")
        return related.prefetch_related(folds)


class Experiment(models.Model):
    """A frozen study: changes to its dataset no longer reach it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="experiments")
    name = models.CharField(max_length=NAME_LENGTH)
    dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True, related_name="experiments")
    dataset_name = models.TextField()
    external = models.ForeignKey(Dataset, models.SET_NULL, null=True, related_name="+")
    images = models.ManyToManyField(Image, related_name="experiments")  # keeps them in storage
    recipe = models.JSONField()
    task = models.CharField(max_length=20)
    classes = models.JSONField()
    prefix = models.CharField(max_length=200)
    # Equal for experiments with the same images, labels, folds and library versions.
    folds_digest = models.CharField(max_length=64)
    # Shared by experiments that were launched together.
    group = models.UUIDField(default=uuid4)
    report_job = models.OneToOneField(Job, models.RESTRICT, null=True, related_name="+")
    results = models.OneToOneField(Results, models.SET_NULL, null=True, related_name="experiment")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)

    objects = ExperimentQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("experiments:experiment", args=[self.project.slug, self.pk])

    @property
    def study_key(self) -> str:
        return f"{self.prefix}/study.json"

    @property
    def jobs(self) -> list[Job]:
        return [job for job in (*(fold.job for fold in self.folds.all()), self.report_job) if job]

    @property
    def state(self) -> str:
        return State.DONE if self.results_id else _unfinished_state(self.jobs)

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def can_resume(self) -> bool:
        return any(job.can_retry for job in self.jobs)

    @property
    def trained(self) -> int:
        return sum(bool(fold.output) for fold in self.folds.all())


class Fold(models.Model):
    """One model to train. Number 0 is the final model, fitted on all patients."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="folds")
    number = models.PositiveSmallIntegerField()
    job = models.OneToOneField(Job, models.RESTRICT, null=True, related_name="+")
    history = models.JSONField(default=list)  # each epoch's figures
    checkpoint = models.CharField(max_length=200, blank=True)
    output = models.CharField(max_length=200, blank=True)  # where the trained fold is stored

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["experiment", "number"], name="one_fold")]

    def __str__(self) -> str:
        return f"Fold {self.number}" if self.number else "Final model"

    @property
    def prefix(self) -> str:
        return f"{self.experiment.prefix}/fold-{self.number}"


class Bundle(models.Model):
    """A model that can be evaluated and published."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="bundles")
    experiment = models.OneToOneField(Experiment, models.CASCADE, null=True, related_name="bundle")
    prefix = models.CharField(max_length=200)
    card = models.JSONField()
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return str(self.experiment or f"{self.card['name']} {self.card['version']}")

    def get_absolute_url(self) -> str:
        return reverse("experiments:bundle", args=[self.project.slug, self.pk])


class Evaluation(models.Model):
    """A model's scores on a dataset that it was not trained on."""

    bundle = models.ForeignKey(Bundle, models.CASCADE, related_name="evaluations")
    dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True, related_name="evaluations")
    dataset_name = models.TextField()
    images = models.ManyToManyField(Image, related_name="evaluations")  # keeps them in storage
    job = models.OneToOneField(Job, models.RESTRICT, null=True, related_name="+")
    results = models.OneToOneField(Results, models.SET_NULL, null=True, related_name="evaluation")
    metrics = models.JSONField(null=True)  # None until the job is done
    overlap = models.PositiveIntegerField(default=0)  # images that the model had seen in training
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.bundle} on {self.dataset_name}"

    def get_absolute_url(self) -> str:
        return reverse("experiments:evaluation", args=[self.bundle.project.slug, self.pk])

    @property
    def jobs(self) -> list[Job]:
        return [self.job] if self.job else []

    @property
    def state(self) -> str:
        return State.DONE if self.results_id else _unfinished_state(self.jobs)


class Comment(models.Model):
    """What a reader makes of one prediction."""

    results = models.ForeignKey(Results, models.CASCADE, related_name="comments")
    row = models.PositiveIntegerField()  # of predictions.csv, which never changes
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    text = models.TextField(max_length=COMMENT_LENGTH)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text

    @property
    def author(self) -> str:
        return self.user.get_username() if self.user else "a former member"


def _unfinished_state(jobs: Iterable[Job]) -> str:
    states = {job.state for job in jobs}
    if states >= {State.QUEUED, State.DONE}:
        return State.RUNNING  # between two folds
    order = (State.RUNNING, State.QUEUED, State.FAILED, State.CANCELLED)
    return next((state for state in order if state in states), State.RUNNING)
