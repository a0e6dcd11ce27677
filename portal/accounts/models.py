from django.conf import settings
from django.db import models
from django.urls import reverse


class Project(models.Model):
    name = models.CharField(max_length=100)
    slug = models.SlugField(unique=True)
    description = models.CharField(max_length=300, blank=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("accounts:overview", args=[self.slug])


class Role(models.TextChoices):
    MANAGER = "manager"
    READER = "reader"
    VIEWER = "viewer"


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role.choices, default=Role.VIEWER)
    # True while the member has unfinished blind reads, and so must see no labels or results.
    blinded = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_membership")]

    def __str__(self) -> str:
        return f"{self.user} as {self.role}"

    @property
    def can_view(self) -> bool:
        return not self.blinded

    @property
    def can_read(self) -> bool:
        return self.role in (Role.READER, Role.MANAGER)

    @property
    def can_manage(self) -> bool:
        return self.role == Role.MANAGER and not self.blinded


class Event(models.Model):
    """A line of the trail. It names things in words, so that it outlives them."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="events")
    actor = models.CharField(max_length=150)
    action = models.CharField(max_length=100)
    subject = models.TextField(blank=True)
    time = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.subject}"


class Token(models.Model):
    """A personal API token. Only its hash is kept."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)
    last_used = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name


class KeyCheck(models.Model):
    """One row, by which a machine can tell that it has the installation's secret key."""

    digest = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.digest


class SignInAttempt(models.Model):
    """A sign-in that has not succeeded. Names are hashed: people type passwords into that box."""

    name_digest = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=64, db_index=True)
    time = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.address} at {self.time}"
