"""What the worker clears away each hour."""

from datetime import timedelta

from django.core.files.storage import default_storage
from django.utils import timezone

from portal.accounts.models import Project
from portal.datasets.models import Dataset, Export, Intake
from portal.datasets.services.actions import queue_purge
from portal.datasets.services.removal import unused_images
from portal.datasets.services.uploads import discard_upload
from portal.jobs.models import ACTIVE

KEEP_FOR = timedelta(hours=24)


def tidy() -> None:
    """Delete abandoned uploads, old exports, and images whose last experiment is gone."""
    cutoff = timezone.now() - KEEP_FOR
    idle = Intake.objects.filter(server_path="", touched__lt=cutoff).defer("manifest", "preview")
    idle = idle.exclude(dataset__job__state__in=ACTIVE).exclude(dataset__job__finished__gte=cutoff)
    for intake in idle.select_related("dataset"):
        discard_upload(intake.dataset)
        (intake.dataset if intake.dataset.state == Dataset.State.DRAFT else intake).delete()

    for export in Export.objects.filter(created__lt=cutoff).exclude(job__state__in=ACTIVE):
        default_storage.delete(export.key)
        export.delete()

    for project in Project.objects.all():
        if unused_images(project).exists():
            queue_purge(project)
