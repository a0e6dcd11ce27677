"""How far readers agree: kappa for labels, and the overlap of matched boxes."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

from cxrcore.datasets.geometry import iou
from cxrcore.datasets.model import Box, Sample


@dataclass(frozen=True)
class Opinion:
    """What one reader made of one image."""

    reader: str
    labels: frozenset[str]
    boxes: tuple[Box, ...] = ()


def observed_agreement(ratings: Sequence[Sequence[Hashable]]) -> float:
    """The share of pairs of ratings that are equal, averaged over subjects."""
    return fmean(fmean(a == b for a, b in combinations(subject, 2)) for subject in ratings)


def cohen_kappa(ratings: Sequence[Sequence[Hashable]]) -> float | None:
    """For two fixed raters (Cohen 1960). Each subject has the first's rating, then the second's."""
    first, second = (Counter(rater) for rater in zip(*ratings, strict=True))
    chance = sum(count * second[category] for category, count in first.items()) / len(ratings) ** 2
    return _kappa(ratings, chance)


def fleiss_kappa(ratings: Sequence[Sequence[Hashable]]) -> float | None:
    """For any raters (Fleiss 1971). Subjects weigh the same, however many ratings each has."""
    shares: dict[Hashable, float] = {}
    for subject in ratings:
        for category in subject:
            shares[category] = shares.get(category, 0) + 1 / len(subject) / len(ratings)
    return _kappa(ratings, sum(share**2 for share in shares.values()))


def _kappa(ratings: Sequence[Sequence[Hashable]], chance: float) -> float | None:
    if len({category for subject in ratings for category in subject}) == 1:
        return None  # chance alone explains it
    return (observed_agreement(ratings) - chance) / (1 - chance)


def match_boxes(these: Sequence[Box], those: Sequence[Box]) -> list[tuple[int, int, float]]:
    """Pair overlapping boxes of the same class, best overlap first: both indexes and the IoU."""
    if not these or not those:
        return []
    overlaps = iou([box.xyxy for box in these], [box.xyxy for box in those])
    overlaps = overlaps * [[this.label == that.label for that in those] for this in these]
    matches = []
    while overlaps.any():
        this, that = divmod(int(overlaps.argmax()), len(those))
        matches.append((this, that, float(overlaps[this, that])))
        overlaps[this, :] = overlaps[:, that] = 0
    return matches


def agreement(images: Iterable[Sequence[Opinion]]) -> dict[str, Any] | None:
    """JSON-ready figures over the images that have two opinions or more. None if none has.

    The top kappa takes an image's whole set of labels as one category. A class's kappa is for
    present against absent.
    """
    shared = [sorted(image, key=lambda one: one.reader) for image in images if len(image) > 1]
    if not shared:
        return None
    readers = sorted({opinion.reader for image in shared for opinion in image})
    method, kappa = ("cohen", cohen_kappa) if len(readers) == 2 else ("fleiss", fleiss_kappa)

    overlaps: list[tuple[str, float]] = []
    drawn: Counter[str] = Counter()
    for image in shared:
        for one, other in combinations(image, 2):
            matches = match_boxes(one.boxes, other.boxes)
            overlaps += [(one.boxes[index].label, overlap) for index, _, overlap in matches]
            drawn.update(box.label for box in one.boxes + other.boxes)

    def figures(ratings: list[list[Any]], matched: list[float], boxes: int) -> dict[str, Any]:
        return {
            "kappa": kappa(ratings),
            "observed": observed_agreement(ratings),
            "mean_iou": fmean(matched) if matched else None,
            "matched_boxes": len(matched),
            "unmatched_boxes": boxes - 2 * len(matched),
        }

    label_sets = [[opinion.labels for opinion in image] for image in shared]
    classes = sorted({name for image in label_sets for labels in image for name in labels})
    return {
        "method": method,
        "readers": readers,
        "images": len(shared),
        **figures(label_sets, [overlap for _, overlap in overlaps], drawn.total()),
        "classes": {
            name: figures(
                [[name in labels for labels in image] for image in label_sets],
                [overlap for label, overlap in overlaps if label == name],
                drawn[name],
            )
            for name in classes
        },
    }


def sample_agreement(samples: Iterable[Sample]) -> dict[str, Any] | None:
    """Agreement between the readers that a dataset's labels name."""
    return agreement(_opinions(sample) for sample in samples)


def _opinions(sample: Sample) -> list[Opinion]:
    return [
        Opinion(
            read.reader,
            frozenset(read.labels),
            tuple(box for box in sample.boxes if box.reader == read.reader),
        )
        for read in sample.reads
    ]
