"""Each may run again after a crash, and on a machine that shares only the database and storage."""

import zipfile
from pathlib import Path
from typing import Any

from cxrcore.datasets import download
from cxrcore.datasets.export import export as write_export
from cxrcore.errors import CxrError
from cxrcore.progress import Progress
from portal import storage
from portal.datasets.models import Dataset, Export, Intake
from portal.datasets.services import combining, importing, removal, surveying, uploads
from portal.datasets.services.samples import to_core
from portal.jobs.run import JobRun


def _dataset(pk: int) -> Dataset:
    if not (dataset := Dataset.objects.filter(pk=pk).first()):
        raise CxrError("The dataset has been deleted.")
    return dataset


def _intake(dataset: Dataset) -> Intake:
    if not (intake := Intake.objects.filter(dataset=dataset).first()):
        raise CxrError("The uploaded files are no longer kept. Upload them again.")
    return intake


def _local_paths(run: JobRun, intake: Intake) -> list[Path]:
    if intake.server_path:
        # Checked again: this may be another machine, and links may have changed since.
        return [storage.server_path(intake.server_path)]
    return uploads.unpack(intake, run.folder / "upload", run.progress)


def preview(run: JobRun, dataset: int, **options: Any) -> None:
    """The options are kept only with their preview, so a bad choice leaves the last good one."""
    intake = _intake(_dataset(dataset))
    if intake.dataset.job_id != run.job.pk:
        raise CxrError("A later preview or import has taken this one's place.")
    paths = _local_paths(run, intake)
    run.progress(Progress("Reading the labels", 0, 1))
    found = surveying.survey_paths(intake.dataset.name, paths, surveying.Options(**options))
    intake.options, intake.preview = options, surveying.describe(found)
    with run.finish():
        intake.save(update_fields=["options", "preview", "touched"])


def import_files(run: JobRun, dataset: int) -> None:
    target = _dataset(dataset)
    if not target.is_ready:
        intake = _intake(target)
        options = surveying.Options(**intake.options)
        importing.fill(target, _local_paths(run, intake), options, run.progress, run.commit)
    uploads.discard_upload(target)
    with run.finish():
        Intake.objects.filter(dataset=target).delete()


def import_public_set(run: JobRun, dataset: int, public_set: str) -> None:
    target = _dataset(dataset)
    if not target.is_ready:
        path = download.download(public_set, run.folder / public_set, run.progress)
        importing.fill(target, [path], surveying.Options(), run.progress, run.commit)


def combine_datasets(run: JobRun, dataset: int, parts: list[int]) -> None:
    target = _dataset(dataset)
    if not target.is_ready:
        combining.combine(target, [_dataset(pk) for pk in parts], run.progress, run.commit)


def export_dataset(run: JobRun, export: int) -> None:
    if not (target := Export.objects.filter(pk=export).first()):
        raise CxrError("The export has expired. Start another.")
    folder, archive = run.folder / "export", run.folder / "export.zip"
    write_export(to_core(target.dataset), target.format, folder, run.progress)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    with zipfile.ZipFile(archive, "w") as zipped:  # stored as they are: images do not shrink
        for done, path in enumerate(files):
            run.progress(Progress("Packing", done, len(files)))
            zipped.write(path, path.relative_to(folder))
    storage.put(target.key, archive)
    with run.finish():
        Export.objects.filter(pk=export).update(size=archive.stat().st_size)


def purge(run: JobRun) -> None:
    assert run.job.project
    removal.purge_images(run.job.project, run.progress)
