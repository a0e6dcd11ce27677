"""Classes by source, view, sex and age: where a confounder shows before any model finds it."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from django.db.models import Count, Q

from cxrcore.colours import class_colours
from portal.datasets.models import Dataset

UNKNOWN = "Not recorded"
UNLABELLED = "Unlabelled"
OTHERS = "Other classes"
SAND, SILVER = "#dccfa8", "#cfd6dd"  # unlike any class's colour
AGE_BANDS = (*(f"{age}–{age + 9}" for age in range(0, 90, 10)), "90 and over")

# Images by a facet's value and their set of labels.
Tally = Counter[tuple[str, tuple[str, ...]]]


@dataclass(frozen=True)
class Bar:
    value: str
    images: int
    # An image with several findings counts under each.
    classes: dict[str, int]


def class_charts(dataset: Dataset) -> tuple[dict[str, list[Bar]], dict[str, str]]:
    """The bars of each chart, and the legend's colours."""
    # Tallied by whole label set first, since there are far fewer of those than of groups.
    sources, views, sexes, ages = (Tally() for _ in range(4))
    groups = dataset.items.values_list("excluded", "labels", "source", "view", "sex")
    for excluded, labels, source, view, sex, count in groups.annotate(count=Count("*")):
        if not excluded:
            label_set = tuple(labels)
            sources[source, label_set] += count
            views[view, label_set] += count
            sexes[sex, label_set] += count

    # Running totals, because a group for each age would be tens of thousands of rows.
    below = {f"below_{age}": Count("age", filter=Q(age__lt=age)) for age in range(10, 100, 10)}
    by_age = dataset.items.values_list("excluded", "labels")
    for excluded, labels, *totals in by_age.annotate(**below, known=Count("age"), all=Count("*")):
        for band, (younger, total) in zip((*AGE_BANDS, ""), pairwise([0, *totals]), strict=True):
            if total > younger and not excluded:
                ages[band, tuple(labels)] += total - younger
    tallies = {"source": sources, "view": views, "sex": sexes, "age": ages}
    legend = _legend(sources)
    return {facet: _bars(tally, legend) for facet, tally in tallies.items()}, legend


def _legend(tally: Tally) -> dict[str, str]:
    """Commonest first. Once the palette runs out, the rarer owner of a colour joins the others."""
    counts: Counter[str] = Counter()
    for (_, labels), count in tally.items():
        counts.update(dict.fromkeys(labels, count))
    colours = class_colours(counts)
    legend: dict[str, str] = {}
    for label, _ in counts.most_common():
        if colours[label] not in legend.values():
            legend[label] = colours[label]
    if len(legend) < len(counts):
        legend[OTHERS] = SAND
    if any(not labels for _, labels in tally):
        legend[UNLABELLED] = SILVER
    return legend


def _bars(tally: Tally, legend: dict[str, str]) -> list[Bar]:
    images: Counter[str] = Counter()
    classes: dict[str, Counter[str]] = defaultdict(lambda: Counter(dict.fromkeys(legend, 0)))
    for (value, labels), count in tally.items():
        images[value] += count
        for label in {label if label in legend else OTHERS for label in labels} or [UNLABELLED]:
            classes[value][label] += count
    return [
        Bar(value or UNKNOWN, images[value], dict(+classes[value]))
        for value in sorted(images, key=lambda value: (not value, value))
    ]
