"""Group the copies of one picture, also when resized, recompressed, cropped or re-windowed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cxrcore.datasets.alignment import BATCH, SAME_PICTURE, likeness
from cxrcore.datasets.fingerprints import SIDE
from cxrcore.datasets.folds import components
from cxrcore.datasets.lookalikes import shortlist
from cxrcore.datasets.model import Sample
from cxrcore.parallel import thread_map

_ROUNDS = 4


@dataclass(frozen=True)
class Conflict:
    """Copies of one picture that differ in their labels or their patient."""

    group: str
    names: tuple[str, ...]
    labels: tuple[str, ...]  # the different label sets, or none if they agree
    patients: tuple[str, ...]  # likewise


def group_duplicates(samples: Sequence[Sample]) -> list[Sample]:
    """The same samples, with `duplicate_group` set on every picture that has a copy."""
    groups = _groups(samples)
    sizes = Counter(groups)
    names: dict[int, str] = {}
    for sample, group in zip(samples, groups, strict=True):
        if sizes[group] > 1:
            names[group] = min(sample.sha256[:16], names.get(group, "g"))
    return [
        sample if sample.duplicate_group == name else replace(sample, duplicate_group=name)
        for sample, name in zip(samples, (names.get(group, "") for group in groups), strict=True)
    ]


def overlap(these: Sequence[Sample], those: Sequence[Sample]) -> list[tuple[Sample, Sample]]:
    """Each of these that has a copy among those, with one such copy."""
    if not these or not those:
        return []
    groups = _groups([*these, *those])
    copies = dict(zip(groups[len(these) :], those, strict=True))
    return [(s, copies[group]) for s, group in zip(these, groups, strict=False) if group in copies]


def conflicts(samples: Sequence[Sample]) -> list[Conflict]:
    groups = defaultdict(list)
    for sample in samples:
        if sample.duplicate_group:
            groups[sample.duplicate_group].append(sample)
    found = []
    for group, copies in groups.items():
        labels = {" + ".join(copy.labels) for copy in copies if copy.labels}
        patients = {copy.patient for copy in copies if copy.patient_known}
        differing = [tuple(sorted(seen)) if len(seen) > 1 else () for seen in (labels, patients)]
        if any(differing):
            found.append(Conflict(group, tuple(copy.name for copy in copies), *differing))
    return found


def _groups(samples: Sequence[Sample]) -> list[int]:
    first: dict[str, int] = {}
    links = [(i, first.setdefault(sample.sha256, i)) for i, sample in enumerate(samples)]
    searched = np.array([i for i in first.values() if len(samples[i].fingerprint) == SIDE**2], int)
    groups = np.array(components(len(samples), links))
    # An image names only its few nearest, so a picture with many copies takes further rounds.
    for _ in range(_ROUNDS):
        if len(set(groups[searched])) < 2:
            break
        pixels = b"".join(samples[i].fingerprint for i in searched)
        thumbnails = np.frombuffer(pixels, np.uint8).reshape(-1, SIDE, SIDE)
        found = searched[_copies(thumbnails, groups[searched])]
        links += found.tolist()
        groups = np.array(components(len(samples), links))
        crowded = np.bincount(groups[searched])[groups[searched]] > 2
        searched = searched[crowded & bool(len(found))]
    return groups.tolist()


def _copies(thumbnails: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Pairs of indices."""
    wholes, parts, crops = shortlist(thumbnails, groups)

    def check(start: int) -> np.ndarray:
        batch = slice(start, start + BATCH)
        same = likeness(thumbnails[wholes[batch]], thumbnails[parts[batch]], crops[batch])
        return np.c_[wholes[batch], parts[batch]][same > SAME_PICTURE]

    return np.concatenate([np.empty((0, 2), int), *thread_map(check, range(0, len(wholes), BATCH))])
