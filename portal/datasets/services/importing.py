"""Filling a dataset. Each batch is committed as it is read, so a second run does only the rest."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils.crypto import salted_hmac

from cxrcore.datasets import Entry, Sample, Skipped, examine
from cxrcore.errors import CxrError
from cxrcore.imaging import ImageError
from cxrcore.parallel import batched, thread_map
from cxrcore.progress import OnProgress, Progress, silent
from portal.accounts.models import Project
from portal.datasets.models import Dataset, Image, Item, Skip
from portal.datasets.services.images import store_image
from portal.datasets.services.removal import lock_images
from portal.datasets.services.report import find_duplicates, make_report
from portal.datasets.services.samples import to_item
from portal.datasets.services.surveying import Options, survey_paths
from portal.jobs.services import storable

BATCH = 250
# PostgreSQL cannot index more than about 2,700 bytes of a row.
MAX_TEXT_BYTES = 2500

# A transaction. A job's holds only while that attempt still owns the job.
Commit = Callable[[], AbstractContextManager[Any]]
Outcome = tuple[Sample | None, Sequence[Skipped]]


def import_paths(project: Project, name: str, paths: Sequence[Path], user: Any = None) -> Dataset:
    """Import now, each path as a source. Run again under the same name, it adds what is missing."""
    dataset, _ = project.datasets.get_or_create(name=name, defaults={"created_by": user})
    fill(dataset, [Path(path) for path in paths], Options())
    return dataset


def fill(
    dataset: Dataset,
    paths: Sequence[Path],
    options: Options,
    on_progress: OnProgress = silent,
    commit: Commit = transaction.atomic,
) -> None:
    on_progress(Progress("Reading the labels", 0, 1))
    found = survey_paths(dataset.name, paths, options).renamed(options.classes)
    with commit():
        lock_images(dataset.project)
        dataset.state = Dataset.State.FILLING
        dataset.save(update_fields=["state"])

    present = set(dataset.items.values_list("name", flat=True))
    waiting = [entry for entry in found.entries if entry.name not in present]
    # Keyed by project, so that two projects cannot match their patients.
    key = salted_hmac("patients", str(dataset.project_id), algorithm="sha256").digest()
    take = partial(_take, dataset.project_id, key, options.all_views)
    skipped, total = list(found.skipped), len(found.entries)
    if found.table and found.table.problem:
        skipped.insert(0, Skipped(found.table.name, found.table.problem))

    def counted(numbered: tuple[int, Outcome]) -> Outcome:
        on_progress(Progress("Importing images", numbered[0], total))
        return numbered[1]

    outcomes = enumerate(thread_map(take, waiting), total - len(waiting) + 1)
    for batch in batched(map(counted, outcomes), BATCH):
        skipped += [skip for sample, skips in batch if not sample for skip in skips]
        with commit():
            _add(dataset, [sample for sample, _ in batch if sample])
            # An image's refused boxes go in with it, since a second run will not read it again.
            _note(dataset, [skip for sample, skips in batch if sample for skip in skips])

    if not dataset.items.exists():
        cause = f" {skipped[0].item}: {skipped[0].reason}" if skipped else ""
        raise CxrError(f"No image could be imported.{cause}")
    on_progress(Progress("Finding duplicates", 0, 1))
    samples, regrouped = find_duplicates(dataset)
    report = make_report(dataset, found.format, samples, on_progress)
    with commit():
        Item.objects.bulk_update(regrouped, ["duplicate_group"], batch_size=BATCH)
        noted = set(dataset.skips.values_list("item", "reason"))
        _note(dataset, [s for s in skipped if (storable(s.item), storable(s.reason)) not in noted])
        dataset.state, dataset.report = Dataset.State.READY, report
        dataset.save(update_fields=["state", "report"])


def _take(project_id: int, key: bytes, all_views: bool, entry: Entry) -> Outcome:
    """Runs in a thread, and so keeps away from the database."""
    try:
        examined = examine(entry, key=key, all_views=all_views)
        _check_text(examined.sample)
        store_image(project_id, examined)
    except ImageError as error:
        return None, [Skipped(entry.name, str(error))]
    return examined.sample, examined.skipped


def _check_text(sample: Sample) -> None:
    facets = [*sample.labels, sample.source, sample.view, sample.sex]
    readers = {box.reader for box in sample.boxes} | {read.reader for read in sample.reads}
    said = {label for read in sample.reads for label in read.labels}
    for text in (sample.name, sample.patient, " ".join(facets), *readers, *said):
        if text != storable(text) or len(text.encode()) > MAX_TEXT_BYTES:
            raise ImageError("Its name, patient or labels are too long, or are not text.")


def _add(dataset: Dataset, samples: list[Sample]) -> None:
    pictures = {sample.sha256: sample for sample in samples}
    # In one order, so that two imports of the same images cannot deadlock.
    images = (
        Image(
            project_id=dataset.project_id,
            sha256=sha256,
            width=sample.width,
            height=sample.height,
            fingerprint=sample.fingerprint,
        )
        for sha256, sample in sorted(pictures.items())
    )
    Image.objects.bulk_create(images, ignore_conflicts=True)
    ids = dict(dataset.project.images.filter(sha256__in=pictures).values_list("sha256", "pk"))
    Item.objects.bulk_create(to_item(sample, dataset, ids[sample.sha256]) for sample in samples)


def _note(dataset: Dataset, skipped: list[Skipped]) -> None:
    rows = (
        Skip(dataset=dataset, item=storable(s.item), reason=storable(s.reason)) for s in skipped
    )
    Skip.objects.bulk_create(rows, batch_size=BATCH)
