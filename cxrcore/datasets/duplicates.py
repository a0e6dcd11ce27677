"""Group the copies of one picture, also when resized, recompressed, cropped, mirrored or paler."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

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
    copies = {sample.sha256: sample for sample in those}
    new = [sample for sample in these if sample.fingerprint and sample.sha256 not in copies]
    both = new + [sample for sample in copies.values() if sample.fingerprint]
    if 0 < len(new) < len(both):
        thumbnails, everything = _thumbnails(both), np.arange(len(both))
        sides = np.split(everything, [len(new)])
        for wholes, parts in (sides, sides[::-1]):  # either may be the cropped one
            for mine, theirs in np.sort(_copies(thumbnails, everything, wholes, parts)):
                copies.setdefault(both[mine].sha256, both[theirs])
    return [(sample, copies[sample.sha256]) for sample in these if sample.sha256 in copies]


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
    searched = np.array([i for i in first.values() if samples[i].fingerprint], int)
    groups = np.array(components(len(samples), links))
    # An image names only its few nearest, so a picture with many copies takes further rounds.
    for _ in range(_ROUNDS):
        if len(set(groups[searched])) < 2:
            break
        thumbnails = _thumbnails([samples[i] for i in searched])
        everything = np.arange(len(searched))
        found = searched[_copies(thumbnails, groups[searched], everything, everything)]
        links += found.tolist()
        groups = np.array(components(len(samples), links))
        crowded = np.bincount(groups[searched])[groups[searched]] > 2
        searched = searched[crowded & bool(len(found))]
    return groups.tolist()


def _thumbnails(samples: Sequence[Sample]) -> np.ndarray:
    pixels = b"".join(sample.fingerprint for sample in samples)
    return np.frombuffer(pixels, np.uint8).reshape(-1, SIDE, SIDE)


def _copies(
    thumbnails: np.ndarray, groups: np.ndarray, wholes: np.ndarray, parts: np.ndarray
) -> np.ndarray:
    """Pairs of a whole and a part that is a copy of it."""

    def check(start: int) -> np.ndarray:
        batch = slice(start, start + BATCH)
        same = likeness(thumbnails[wholes[batch]], thumbnails[parts[batch]], crops[batch])
        return np.c_[wholes[batch], parts[batch]][same > SAME_PICTURE]

    # Our threads each take a chunk. BLAS's own would wait on each other whenever a core is busy.
    with threadpool_limits(1, "blas"):
        wholes, parts, crops = shortlist(thumbnails, groups, wholes, parts)
        found = list(thread_map(check, range(0, len(wholes), BATCH)))
    return np.concatenate([np.empty((0, 2), int), *found])
