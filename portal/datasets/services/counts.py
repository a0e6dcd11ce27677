"""What a dataset holds, counted by the database. Excluded images count only as excluded."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db.models import Count

from portal.datasets.models import Dataset, Item


@dataclass
class Summary:
    images: int = 0
    excluded: int = 0
    unlabelled: int = 0
    classes: dict[str, int] = field(default_factory=dict)
    sources: set[str] = field(default_factory=set)
    views: set[str] = field(default_factory=set)
    # Every set of labels in use. Matching on these finds a class on any database, by index.
    label_sets: set[tuple[str, ...]] = field(default_factory=set)

    def commonest_first(self) -> list[tuple[str, int]]:
        return Counter(self.classes).most_common()

    def label_sets_with(self, label: str) -> list[list[str]]:
        return [list(labels) for labels in self.label_sets if label in labels]


def summaries(datasets: Iterable[Dataset]) -> dict[int, Summary]:
    """By dataset id, in one query."""
    found = {dataset.pk: Summary() for dataset in datasets}
    classes: dict[int, Counter[str]] = defaultdict(Counter)
    groups = Item.objects.filter(dataset__in=found).values_list(
        "dataset", "excluded", "labels", "source", "view"
    )
    for pk, excluded, labels, source, view, count in groups.annotate(count=Count("*")):
        found[pk].label_sets.add(tuple(labels))
        found[pk].sources.add(source)
        found[pk].views.add(view)
        if excluded:
            found[pk].excluded += count
            continue
        found[pk].images += count
        found[pk].unlabelled += 0 if labels else count
        classes[pk].update(dict.fromkeys(labels, count))
    for pk, counts in classes.items():
        found[pk].classes = dict(sorted(counts.items()))
    return found


def summary(dataset: Dataset) -> Summary:
    return summaries([dataset])[dataset.pk]


def class_counts(dataset: Dataset) -> dict[str, int]:
    return summary(dataset).classes


def has_boxes(dataset: Dataset) -> bool:
    return dataset.items.filter(excluded=False).exclude(boxes=[]).exists()


def count_patients(dataset: Dataset) -> int:
    return dataset.items.filter(excluded=False).values("patient").distinct().count()
