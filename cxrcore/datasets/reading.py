"""From paths to a dataset, in one call."""

import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cxrcore.datasets.duplicates import group_duplicates
from cxrcore.datasets.entries import Entry
from cxrcore.datasets.examining import DICOM_PATIENT, examine
from cxrcore.datasets.labels import one_spelling
from cxrcore.datasets.model import Dataset, Sample, Skipped
from cxrcore.datasets.surveying import Survey, source_name, survey
from cxrcore.errors import CxrError
from cxrcore.imaging import ImageError
from cxrcore.parallel import thread_map
from cxrcore.progress import OnProgress, Progress, silent


def read_dataset(*paths: Path | str, on_progress: OnProgress = silent) -> Dataset:
    """Read a user's own folders, zips or label files, each as a source. Links are followed."""
    return read_surveys(survey_all([Path(path) for path in paths]), on_progress=on_progress)


def survey_all(
    paths: Sequence[Path], *, columns: Mapping[str, str] | None = None, all_views: bool = False
) -> dict[str, Survey]:
    """Each path's survey, under a source name of its own."""
    paths = list({path.resolve(): path for path in paths}.values())
    repeated = Counter(map(source_name, paths))
    surveys: dict[str, Survey] = {}
    for path in paths:
        name = source_name(path)
        if repeated[name] > 1:
            name = f"{path.absolute().parent.name}-{name}"
        if name in surveys:
            name = f"{name}-{len(surveys) + 1}"
        found = survey(path, source=name, columns=columns, all_views=all_views, follow_links=True)
        if found.table and found.table.problem and not any(e.labels for e in found.entries):
            raise CxrError(
                f"{found.table.name}: {found.table.problem}\nName the columns image, patient and "
                "label, or map them with the --column option of `cxr inspect` and `cxr export`."
            )
        surveys[name] = found
    return surveys


def read_surveys(
    surveys: Mapping[str, Survey], *, all_views: bool = False, on_progress: OnProgress = silent
) -> Dataset:
    key = secrets.token_bytes(32)
    total, done = sum(len(found.entries) for found in surveys.values()), 0

    def read(entry: Entry) -> tuple[Sample | None, tuple[Skipped, ...]]:
        try:
            examined = examine(entry, key=key, all_views=all_views)
        except ImageError as error:
            return None, (Skipped(entry.name, str(error)),)
        return examined.sample, examined.skipped

    datasets = {}
    for name, found in surveys.items():
        samples: list[Sample] = []
        skipped: list[Skipped] = []
        for sample, refused in thread_map(read, found.entries):
            samples += [sample] if sample else []
            skipped += refused
            done += 1
            on_progress(Progress("Reading images", done, total))
        if not samples:
            first = "".join(f" {s.item}: {s.reason}" for s in [*skipped, *found.skipped][:1])
            raise CxrError(f"No image in {name} can be used.{first}")
        datasets[name] = Dataset(_stable_patients(samples), (*found.skipped, *skipped))
    on_progress(Progress("Finding duplicates", 0, 1))
    return merge(datasets)


def merge(datasets: Mapping[str, Dataset]) -> Dataset:
    """One dataset, with one spelling a class and duplicates grouped across its parts."""
    samples: list[Sample] = []
    skipped: list[Skipped] = []
    for name, dataset in datasets.items():
        prefix = f"{name}/" if len(datasets) > 1 else ""
        samples += [replace(s, name=prefix + s.name) if prefix else s for s in dataset.samples]
        skipped += [Skipped(prefix + left.item, left.reason) for left in dataset.skipped]
    return Dataset(tuple(group_duplicates(one_spelling(samples))), tuple(skipped))


def _stable_patients(samples: Sequence[Sample]) -> tuple[Sample, ...]:
    """Name each DICOM patient after their first image, so that no key has to be kept."""
    names: dict[str, str] = {}
    for sample in samples:
        if sample.patient.startswith(prefix := sample.source + DICOM_PATIENT):
            names.setdefault(sample.patient, prefix + sample.sha256[:16])
    return tuple(replace(s, patient=names[s.patient]) if s.patient in names else s for s in samples)
