from django.conf import settings
from django.db import models
from django.urls import reverse

from cxrcore.colours import class_colours
from cxrcore.datasets.labels import class_key
from cxrcore.datasets.model import NO_FINDING, Box
from cxrcore.metrics.agreement import Opinion
from portal.accounts.models import Project
from portal.annotation.marks import GRADES, Marks
from portal.datasets.models import NAME_LENGTH, Dataset, Item
from portal.jobs.models import Job

UNREADABLE = "Unreadable"


class ReadingStudy(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="reading_studies")
    dataset = models.ForeignKey(Dataset, models.RESTRICT, related_name="reading_studies")
    name = models.CharField(max_length=NAME_LENGTH)
    classes = models.JSONField(default=list)
    no_finding = models.TextField(default=NO_FINDING)  # as the dataset spells it
    # Reads keep the labels that they were saved with, also those still waiting in a browser.
    # This holds the present name of each label that the dataset has renamed since.
    renamed = models.JSONField(default=dict)
    reads_per_image = models.PositiveSmallIntegerField(default=2)
    blind = models.BooleanField(default=True)
    min_iou = models.FloatField(default=0.5)
    adjudicator = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    assistant = models.TextField(blank=True)  # the name of the model that proposes boxes
    assistant_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    uncertain_first = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("annotation:study", args=[self.project.slug, self.pk])

    @property
    def colours(self) -> dict[str, str]:
        return class_colours(map(self.name_of, [*self.classes, self.no_finding]))

    def name_of(self, label: str) -> str:
        return self.renamed.get(label, label)

    def class_called(self, name: str) -> str | None:
        """The label that reads use for a class of this name, however spelt, now or at the start."""
        at_start = {class_key(label): label for label in self.classes}
        now = {class_key(self.name_of(label)): label for label in self.classes}
        return (at_start | now).get(class_key(name))

    def boxes_of(self, marks: Marks, reader: str = "") -> tuple[Box, ...]:
        return tuple(Box(self.name_of(box.label), box.xyxy, reader=reader) for box in marks.boxes)

    def labels_of(self, marks: Marks) -> frozenset[str]:
        """A grade stands as the label only where the reader said nothing else."""
        if marks.classes or not marks.complete:
            return frozenset(map(self.name_of, marks.classes))
        if marks.finding == "unreadable":
            return frozenset([UNREADABLE])
        normal = marks.finding == "none" or marks.grade == "negative"
        return frozenset([self.name_of(self.no_finding if normal else GRADES[marks.grade])])


class Worklist(models.Model):
    study = models.ForeignKey(ReadingStudy, models.CASCADE, related_name="worklists")
    reader = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="worklists")
    # Closing lifts the reader's blinding, so it also makes their reads final.
    closed = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["study", "reader"], name="one_worklist")]

    def __str__(self) -> str:
        return self.reader.get_username()


class Case(models.Model):
    """An image in a study. Cases are made in random order, so that ids give no label away."""

    class State(models.TextChoices):
        READING = "reading", "Being read"
        DISPUTED = "disputed", "To adjudicate"
        AGREED = "agreed", "Agreed"
        ADJUDICATED = "adjudicated", "Adjudicated"

    study = models.ForeignKey(ReadingStudy, models.CASCADE, related_name="cases")
    item = models.ForeignKey(Item, models.RESTRICT, related_name="cases")
    number = models.PositiveIntegerField()
    state = models.CharField(max_length=12, choices=State, default=State.READING)
    reference = models.JSONField(null=True)  # Marks, once agreed or adjudicated
    proposals = models.JSONField(default=list)  # the model's boxes: id, label, xyxy, score
    uncertainty = models.FloatField(default=0)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["study", "item"], name="one_case")]

    def __str__(self) -> str:
        return f"Image {self.number}"


class Read(models.Model):
    """One reader's marks on a case or, with no worklist, the adjudication of the case."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="reads")
    worklist = models.ForeignKey(Worklist, models.CASCADE, null=True, related_name="reads")
    content = models.JSONField(default=dict)
    done = models.BooleanField(default=False)
    token = models.CharField(max_length=32, blank=True)  # of the revision in force

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["case", "worklist"], name="one_read")]

    def __str__(self) -> str:
        return str(self.worklist or "Adjudication")

    @property
    def marks(self) -> Marks:
        return Marks.model_validate(self.content)

    def opinion(self, study: ReadingStudy) -> Opinion:
        marks, reader = self.marks, str(self)
        return Opinion(reader, study.labels_of(marks), study.boxes_of(marks, reader))


class Revision(models.Model):
    """Every save that reached the server, also those that could not take effect."""

    class Outcome(models.TextChoices):
        SAVED = "saved", "Saved"
        CONFLICT = "conflict", "Not applied: changed elsewhere"
        CLOSED = "closed", "Not applied: worklist closed"

    read = models.ForeignKey(Read, models.CASCADE, related_name="revisions")
    token = models.CharField(max_length=32)
    content = models.JSONField()
    done = models.BooleanField()
    outcome = models.CharField(max_length=10, choices=Outcome)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    time = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["read", "token"], name="one_revision")]

    def __str__(self) -> str:
        return f"{self.author} at {self.time}"

    @property
    def marks(self) -> Marks:
        return Marks.model_validate(self.content)


class Reread(models.Model):
    """A wish to have an image read again. The next study that includes the image meets it."""

    item = models.OneToOneField(Item, models.CASCADE, related_name="reread")
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return str(self.item)
