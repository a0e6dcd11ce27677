"""Many files at once. They wait in storage only until the job has answered."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet

from cxrcore.datasets.files import find_images, is_zip
from cxrcore.errors import CxrError
from cxrcore.imaging import ImageFile
from cxrcore.progress import Progress
from portal import storage
from portal.accounts import trail
from portal.accounts.models import Project
from portal.clinic.models import Batch, Call, Channel, Row
from portal.clinic.services import serving
from portal.clinic.services.calls import Caller
from portal.clinic.services.worklist import risk
from portal.jobs import services as jobs
from portal.jobs.models import ACTIVE
from portal.jobs.run import JobRun

WAITING_BATCHES = 10  # for each clinic


class TooManyBatches(CxrError):
    pass


def submit(
    caller: Caller, files: Sequence[UploadedFile], model: str = "", user: Any = None
) -> Batch:
    from portal.clinic.jobs import predict_batch

    release_id = serving.serve(caller.project_id, model).release_id
    clinic = caller.clinic
    if clinic and clinic.batches.filter(job__state__in=ACTIVE).count() >= WAITING_BATCHES:
        raise TooManyBatches(f"{WAITING_BATCHES} of your batches are unfinished. Wait for one.")
    batch = Batch(
        project=Project.objects.get(pk=caller.project_id),
        clinic=clinic,
        caller=caller.name,
        release_id=release_id,
        uploads=[jobs.storable(file.name or "") for file in files],
    )
    try:
        for number, file in enumerate(files):
            storage.put(f"{batch.prefix}/{number}", file)
        with transaction.atomic():
            title = f"Predict {str(batch).lower()}"
            batch.job = jobs.enqueue(
                batch.project, predict_batch, title=title, user=user, batch=str(batch.pk)
            )
            batch.save()
    except BaseException:
        storage.delete_folder(batch.prefix)
        raise
    return batch


def answer(batch: Batch, run: JobRun) -> None:
    if batch.uploads is None:
        raise CxrError("This batch's images were removed when it stopped. Send them again.")
    served = serving.load(batch.release_id, batch.release.created)
    caller = Caller(batch.project_id, batch.clinic, batch.caller, Channel.BATCH)
    files = list(_images(batch, run.folder))
    if not files:
        raise CxrError("There are no images in what was sent.")
    rows, calls = [], []
    for (_, file), result in zip(files, served.predictor.predict_many(files), strict=True):
        fields = result.model_dump(mode="json", exclude={"model"})
        rows.append(Row(batch=batch, risk=risk(result), result=fields))
        calls.append(caller.answered(served, result))
        if caller.may_keep(result):
            caller.keep(file.read_bytes())
        run.progress(Progress("Predicting", len(rows), len(files)))
    rows.sort(key=lambda row: 1 if row.risk is None else -row.risk)
    with run.finish():
        Row.objects.bulk_create(rows, 500)
        Call.objects.bulk_create(calls, 500)


def discard_uploads(batch: Batch) -> None:
    storage.delete_folder(batch.prefix)
    Batch.objects.filter(pk=batch.pk).update(uploads=None)


def discard_abandoned_uploads() -> None:
    """Those of batches that were cancelled, or whose worker died before it could clean up."""
    for batch in Batch.objects.filter(uploads__isnull=False).exclude(job__state__in=ACTIVE):
        discard_uploads(batch)


def delete(batch: Batch, user: Any = None) -> None:
    """Stop it, and forget its file names and results. The log keeps its lines."""
    if batch.job:
        jobs.cancel(batch.job)
    discard_uploads(batch)
    trail.record(batch.project, user, "deleted", f"{str(batch).lower()} of {batch.caller}")
    batch.delete()


def with_details(batches: QuerySet[Batch]) -> QuerySet[Batch]:
    return batches.select_related("job", "clinic", "release__model", "project").defer("uploads")


def _images(batch: Batch, folder: Path) -> Iterator[tuple[str, ImageFile]]:
    for number, name in enumerate(batch.uploads or ()):
        key = f"{batch.prefix}/{number}"
        if not is_zip(Path(name)):
            yield name, storage.StoredFile(key)
            continue
        # In a folder of its own and under its own name, which messages about it quote.
        path = folder / str(number) / name.encode()[-200:].decode(errors="ignore")
        storage.fetch(key, path)
        for inner, file in find_images([path]):
            yield name + inner.removeprefix(str(path)), file
