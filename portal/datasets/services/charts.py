"""Classes by source, view, sex and age: where a confounder shows before any model finds it."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import Count

from portal.datasets.models import Dataset

UNKNOWN = "Not recorded"
UNLABELLED = "Unlabelled"
AGE_BANDS = (*(f"{age}–{age + 9}" for age in range(0, 90, 10)), "90 and over")


@dataclass(frozen=True)
class Bar:
    value: str
    images: int
    # An image with several findings counts under each.
    classes: dict[str, int]


def age_band(age: float | None) -> str:
    return "" if age is None else AGE_BANDS[min(max(int(age // 10), 0), len(AGE_BANDS) - 1)]


def class_charts(dataset: Dataset) -> dict[str, list[Bar]]:
    facets = ("source", "view", "sex", "age")
    # Tallied by whole label set first, since there are far fewer of those than of groups.
    tallies: dict[str, Counter[tuple[str, tuple[str, ...]]]] = {f: Counter() for f in facets}
    groups = dataset.items.filter(excluded=False).values_list("labels", *facets)
    for labels, source, view, sex, age, count in groups.annotate(count=Count("*")):
        label_set = tuple(labels)
        for tally, value in zip(tallies.values(), (source, view, sex, age_band(age)), strict=True):
            tally[value, label_set] += count
    return {facet: _bars(tally) for facet, tally in tallies.items()}


def _bars(tally: Counter[tuple[str, tuple[str, ...]]]) -> list[Bar]:
    images: Counter[str] = Counter()
    classes: dict[str, Counter[str]] = defaultdict(Counter)
    for (value, labels), count in tally.items():
        images[value] += count
        classes[value].update(dict.fromkeys(labels or [UNLABELLED], count))
    return [
        Bar(value or UNKNOWN, images[value], dict(sorted(classes[value].items())))
        for value in sorted(images, key=lambda value: (not value, value))
    ]
