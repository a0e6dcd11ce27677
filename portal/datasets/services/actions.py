"""What a manager sets going. Each is recorded in the trail, and the slow part is a job."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from django.db import IntegrityError, transaction

from cxrcore.datasets.download import CATALOGUE
from cxrcore.datasets.export import FORMATS
from cxrcore.errors import CxrError
from portal import storage
from portal.accounts.models import Project
from portal.accounts.trail import record
from portal.datasets import jobs
from portal.datasets.models import Dataset, Export, Intake
from portal.datasets.services import removal, uploads
from portal.datasets.services.surveying import Options
from portal.jobs.services import enqueue


@contextmanager
def _claiming(name: str) -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
    except IntegrityError as error:
        raise CxrError(f"There is already a dataset called {name}. Choose another name.") from error


def _create(project: Project, name: str, user: Any, **fields: Any) -> Dataset:
    with _claiming(name):
        removal.lock_images(project)
        return project.datasets.create(name=name, created_by=user, **fields)


def _queue(dataset: Dataset, work: Callable[..., None], verb: str, user: Any, **more: Any) -> None:
    title = f"{verb} {dataset}"
    dataset.job = enqueue(dataset.project, work, title=title, user=user, dataset=dataset.pk, **more)
    dataset.save(update_fields=["job", "state"])


def _idle_draft(dataset: Dataset) -> Dataset:
    """Locked, so that a double click starts one job."""
    dataset = Dataset.objects.select_for_update().get(pk=dataset.pk)
    if dataset.state != Dataset.State.DRAFT or (dataset.job and dataset.job.active):
        raise CxrError(f"{dataset} is already being imported.")
    return dataset


def open_upload(project: Project, name: str, manifest: Any, user: Any) -> Intake:
    """Begin an upload, or take up this user's unfinished one of the same files."""
    size = uploads.check_manifest(manifest)
    unfinished = Intake.objects.filter(
        dataset__project=project, dataset__name=name, dataset__created_by=user, dataset__job=None
    )
    if intake := unfinished.filter(dataset__state=Dataset.State.DRAFT).first():
        if intake.manifest == manifest:
            return intake
        removal.delete_dataset(intake.dataset)
    with transaction.atomic():
        dataset = _create(project, name, user, origin="Uploaded.")
        return Intake.objects.create(dataset=dataset, manifest=manifest, upload_size=size)


@transaction.atomic
def close_upload(intake: Intake, user: Any) -> None:
    if missing := uploads.missing_parts(intake):
        raise CxrError(f"{len(missing)} of the upload's parts have not arrived. Upload it again.")
    dataset = Dataset.objects.select_for_update().get(pk=intake.dataset_id)
    if not dataset.job:
        _queue(dataset, jobs.preview, "Preview", user)


@transaction.atomic
def open_server_path(project: Project, name: str, text: str, user: Any) -> Dataset:
    path = storage.server_path(text)
    dataset = _create(project, name, user, origin=f"From {path.name}, on the server.")
    Intake.objects.create(dataset=dataset, server_path=str(path))
    _queue(dataset, jobs.preview, "Preview", user)
    return dataset


@transaction.atomic
def preview_again(dataset: Dataset, options: Options, user: Any) -> None:
    dataset = _idle_draft(dataset)
    _queue(dataset, jobs.preview, "Preview", user, **asdict(options))


@transaction.atomic
def start_import(dataset: Dataset, options: Options, user: Any) -> None:
    dataset = _idle_draft(dataset)
    Intake.objects.filter(dataset=dataset).update(options=asdict(options), preview=None)
    dataset.state = Dataset.State.FILLING
    _queue(dataset, jobs.import_files, "Import", user)
    record(dataset.project, user, "imported the dataset", dataset)


@transaction.atomic
def start_download(project: Project, name: str, public_set: str, user: Any) -> Dataset:
    public = CATALOGUE[public_set]
    origin = f"{public.origin} {public.terms}"
    dataset = _create(project, name, user, origin=origin, state=Dataset.State.FILLING)
    _queue(dataset, jobs.import_public_set, "Download", user, public_set=public_set)
    record(project, user, "accepted the terms of, and downloaded,", public.title)
    return dataset


@transaction.atomic
def start_combining(project: Project, name: str, parts: Sequence[Dataset], user: Any) -> Dataset:
    origin = "\n".join(f"{part}: {part.origin}".removesuffix(": ") for part in parts)
    dataset = _create(project, name, user, origin=origin, state=Dataset.State.FILLING)
    _queue(dataset, jobs.combine_datasets, "Combine", user, parts=[part.pk for part in parts])
    record(project, user, "combined datasets into", dataset)
    return dataset


@transaction.atomic
def start_export(dataset: Dataset, label_format: str, user: Any) -> Export:
    export = dataset.exports.create(format=label_format)
    subject = f"{dataset} as {FORMATS[label_format]}"
    export.job = enqueue(
        dataset.project, jobs.export_dataset, title=f"Export {subject}", user=user, export=export.pk
    )
    export.save(update_fields=["job"])
    record(dataset.project, user, "exported the dataset", subject)
    return export


def rename(dataset: Dataset, name: str, user: Any) -> None:
    with _claiming(name):
        Dataset.objects.filter(pk=dataset.pk).update(name=name)
        record(dataset.project, user, "renamed the dataset", f"{dataset} to {name}")


def delete(dataset: Dataset, user: Any) -> None:
    removal.delete_dataset(dataset)
    if dataset.state != Dataset.State.DRAFT:
        record(dataset.project, user, "deleted the dataset", dataset)
        queue_purge(dataset.project, user)


def queue_purge(project: Project, user: Any = None) -> None:
    title = "Delete unused images"
    if not project.jobs.filter(title=title, state="queued").exists():
        enqueue(project, jobs.purge, title=title, user=user)
