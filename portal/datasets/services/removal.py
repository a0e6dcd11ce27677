"""Deleting datasets, and then the stored images that nothing refers to any more."""

from pathlib import PurePosixPath

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import (
    Exists,
    ManyToOneRel,
    OuterRef,
    ProtectedError,
    Q,
    QuerySet,
    RestrictedError,
)

from cxrcore.errors import CxrError
from cxrcore.parallel import batched
from cxrcore.progress import OnProgress, Progress, silent
from portal import storage
from portal.accounts.models import Project
from portal.datasets.models import Dataset, Image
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
            for job in filter(None, [dataset.job, *(e.job for e in dataset.exports.all())]):
                jobs.cancel(job)
            Dataset.objects.filter(pk=dataset.pk).delete()
    except (ProtectedError, RestrictedError) as error:
        raise CxrError(
            f"{dataset} has reading studies, whose reads would be lost. Delete those first."
        ) from error
    discard_upload(dataset)
    storage.delete_folder(dataset.export_prefix)


def unused_images(project: Project) -> QuerySet[Image]:
    """Those that no row of any app refers to: no dataset, no experiment, no evaluation."""
    images = project.images.all()
    # The hidden relations include the tables behind many-to-many fields.
    for relation in Image._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel):
            rows = relation.field.model._base_manager
            images = images.exclude(Exists(rows.filter(**{relation.field.name: OuterRef("pk")})))
    return images


def purge_images(project: Project, on_progress: OnProgress = silent) -> None:
    """Rows go before files, so that a crash leaves a stray file and never a missing one."""
    unused = list(unused_images(project).values_list("pk", flat=True))
    for batch in batched(unused, BATCH):
        with transaction.atomic():
            if _is_importing(project):
                return
            # Locked, then asked again: an experiment may be taking hold of them just now.
            list(project.images.filter(pk__in=batch).select_for_update().values_list("pk"))
            unused_images(project).filter(pk__in=batch).delete()

    folders = (f"{kind}/{project.pk}" for kind in ("images", "thumbnails"))
    known = set(project.images.values_list("sha256", flat=True))
    strays = [key for folder in folders for key in storage.keys(folder) if _sha(key) not in known]
    for number, keys in enumerate(batched(strays, BATCH)):
        on_progress(Progress("Deleting unused images", number * BATCH, len(strays)))
        with transaction.atomic():
            if _is_importing(project):
                return
            since = project.images.filter(sha256__in=map(_sha, keys))
            known.update(since.values_list("sha256", flat=True))
            for key in keys:
                if _sha(key) not in known:
                    default_storage.delete(key)


def _sha(key: str) -> str:
    return PurePosixPath(key).stem


def _is_importing(project: Project) -> bool:
    """An import stores a file before its row. None can start until this transaction ends."""
    lock_images(project)
    filling = project.datasets.filter(state=Dataset.State.FILLING)
    return filling.filter(Q(job=None) | Q(job__state__in=ACTIVE)).exists()
