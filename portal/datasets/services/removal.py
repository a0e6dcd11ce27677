"""Deleting datasets, and then the stored images that nothing refers to any more."""

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import (
    Exists,
    ManyToManyRel,
    OuterRef,
    ProtectedError,
    QuerySet,
    RestrictedError,
)

from cxrcore.errors import CxrError
from cxrcore.parallel import batched
from cxrcore.progress import OnProgress, Progress, silent
from portal.accounts.models import Project
from portal.datasets.models import Dataset, Image, thumbnail_key
from portal.datasets.services.uploads import discard_upload
from portal.jobs import services as jobs
from portal.jobs.models import ACTIVE

BATCH = 200


def lock_images(project: Project) -> None:
    """Until the transaction ends, nobody else starts an import or purges this project's images."""
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)


def delete_dataset(dataset: Dataset) -> None:
    try:
        with transaction.atomic():
            if dataset.job:
                jobs.cancel(dataset.job)
            Dataset.objects.filter(pk=dataset.pk).delete()
    except (ProtectedError, RestrictedError) as error:
        raise CxrError(
            f"{dataset} has reading studies, whose reads would be lost. Delete those first."
        ) from error
    discard_upload(dataset)


def unused_images(project: Project) -> QuerySet[Image]:
    """Those that no row of any app refers to: no dataset, no experiment, no evaluation."""
    images = project.images.all()
    for relation in Image._meta.related_objects:
        if isinstance(relation, ManyToManyRel):
            assert relation.through
            rows, column = relation.through._base_manager, relation.field.m2m_reverse_field_name()
        else:
            rows, column = relation.field.model._base_manager, relation.field.name
        images = images.exclude(Exists(rows.filter(**{column: OuterRef("pk")})))
    return images


def purge_images(project: Project, on_progress: OnProgress = silent) -> None:
    unused = list(unused_images(project).values_list("pk", flat=True))
    filling = project.datasets.filter(state=Dataset.State.FILLING)
    for number, batch in enumerate(batched(unused, BATCH)):
        on_progress(Progress("Deleting unused images", number * BATCH, len(unused)))
        with transaction.atomic():
            lock_images(project)
            # An import stores a file before its row. It purges for us when it is done.
            if filling.filter(job__state__in=ACTIVE).exists() or filling.filter(job=None).exists():
                return
            images = list(unused_images(project).filter(pk__in=batch).select_for_update())
            Image.objects.filter(pk__in=[image.pk for image in images]).delete()
            for image in images:
                default_storage.delete(image.key)
                default_storage.delete(thumbnail_key(project.pk, image.sha256))
