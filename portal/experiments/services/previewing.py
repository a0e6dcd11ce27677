"""What a launch would do, for the page and for the API."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from cxrcore import datasets as core
from cxrcore.datasets.labels import class_key, is_no_finding
from cxrcore.studies.plan import Study
from portal.datasets.models import Dataset
from portal.datasets.services import to_core


@dataclass(frozen=True)
class Part:
    images: int
    patients: int
    classes: dict[str, int]


@dataclass(frozen=True)
class FoldRow:
    number: int
    train: Part
    validation: Part
    test: Part


def fold_table(study: Study) -> list[FoldRow]:
    def count(rows: Sequence[int]) -> Part:
        samples = [study.samples[row] for row in rows]
        labels = Counter(label for sample in samples for label in sample.labels)
        patients = {sample.patient for sample in samples}
        return Part(len(samples), len(patients), {name: labels[name] for name in study.classes})

    return [
        FoldRow(f.number, count(f.train), count(f.validation), count(f.test)) for f in study.folds
    ]


def exclusions(study: Study) -> dict[str, int]:
    """How many images are left out for each reason, the commonest first."""
    return dict(Counter(skipped.reason for skipped in study.excluded).most_common())


def not_learnt(study: Study, wanted: Iterable[str]) -> list[str]:
    """The classes of which the model can use no image."""
    learnt = {class_key(name) for name in study.classes}
    lost = {name for name in wanted if class_key(name) not in learnt}
    if any(map(is_no_finding, study.classes)):  # a detector makes one class of all its spellings
        lost = {name for name in lost if not is_no_finding(name)}
    return sorted(lost)


@lru_cache(maxsize=2)  # the training data and the external test set
def remembered(visit: Hashable, dataset: Dataset) -> core.Dataset:
    """Read once for all the previews of one visit to the page. A launch reads it afresh."""
    data = to_core(dataset)
    # Fingerprints are most of its size, and a plan needs none.
    return replace(data, samples=tuple(replace(one, fingerprint=b"") for one in data.samples))
