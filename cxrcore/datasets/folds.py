"""Stratified folds that never split a patient or a duplicate group."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cxrcore.datasets.model import Sample
from cxrcore.errors import CxrError


@dataclass(frozen=True)
class Fold:
    number: int  # from 1; the final model's is 0
    train: tuple[int, ...]
    validation: tuple[int, ...]
    test: tuple[int, ...]


def components(count: int, links: Iterable[tuple[int, int]]) -> list[int]:
    """Numbers the connected groups among `count` things, in order of first appearance."""
    parent = list(range(count))

    def root(node: int) -> int:
        while parent[node] != node:
            parent[node] = parent[parent[node]]
            node = parent[node]
        return node

    for a, b in links:
        parent[root(a)] = root(b)
    numbers: dict[int, int] = {}
    return [numbers.setdefault(root(node), len(numbers)) for node in range(count)]


def linked_groups(samples: Sequence[Sample], *, by_patient: bool = True) -> list[int]:
    """A number for each sample, shared by all that a patient or a copied picture links."""
    first: dict[Hashable, int] = {}
    links = (
        (index, first.setdefault(key, index))
        for index, sample in enumerate(samples)
        for key in enumerate((sample.sha256, sample.duplicate_group, by_patient and sample.patient))
        if key[1]
    )
    return components(len(samples), links)


def make_folds(
    samples: Sequence[Sample], *, folds: int, split: str, validation: float, seed: int
) -> list[Fold]:
    """By `source`, there is one fold a source, whatever `folds` says."""
    if folds == 0:
        return []
    splitter = _Splitter(samples, split, seed)
    if split == "source":
        tests = splitter.sources()
    else:
        splitter.require(folds, f"{folds} folds")
        part = splitter.deal(np.ones(len(samples), bool), np.full(folds, 1 / folds))
        tests = [part == number for number in range(folds)]
    return [splitter.fold(number, test, validation) for number, test in enumerate(tests, 1)]


def final_fold(samples: Sequence[Sample], *, split: str, validation: float, seed: int) -> Fold:
    splitter = _Splitter(samples, split, seed)
    splitter.require(2, "training and validation")
    return splitter.fold(0, np.zeros(len(samples), bool), validation)


class _Splitter:
    def __init__(self, samples: Sequence[Sample], split: str, seed: int) -> None:
        self.samples, self.seed = samples, seed
        self.unit = "image" if split == "image" else "patient"
        self.groups = np.array(linked_groups(samples, by_patient=split != "image"))
        self.classes = sorted({label for sample in samples for label in sample.labels})
        # A last column counts every image, so that parts are of even size too.
        self.members = np.array(
            [[*(name in sample.labels for name in self.classes), True] for sample in samples]
        ).reshape(len(samples), len(self.classes) + 1)

    def require(self, needed: int, purpose: str) -> None:
        counts = {
            name: len(set(self.groups[self.members[:, column]]))
            for column, name in enumerate(self.classes)
        }
        if few := [f"“{name}” has {count}" for name, count in counts.items() if count < needed]:
            raise CxrError(
                f"Too few {self.unit}s for {purpose}: each class needs {needed}, but "
                f"{', '.join(few)}. Use fewer folds, or merge or leave out such classes."
            )

    def sources(self) -> list[np.ndarray]:
        source = np.array([sample.source for sample in self.samples])
        if len(names := set(source)) < 2:
            raise CxrError("Splitting by source needs two sources or more. Split by patient.")
        return [source == name for name in sorted(names)]

    def fold(self, number: int, test: np.ndarray, validation: float) -> Fold:
        # Matters by source, where a tested patient may have copies in another source.
        rest = ~np.isin(self.groups, self.groups[test])
        part = self.deal(rest, np.array([1 - validation, validation]), number + 1)
        if not (part == 0).any() or not (part == 1).any():
            raise CxrError(f"Too few {self.unit}s are left to train and validate fold {number}.")
        train, held, tested = (
            tuple(np.flatnonzero(mask).tolist()) for mask in (part == 0, part == 1, test)
        )
        return Fold(number, train, held, tested)

    def deal(self, among: np.ndarray, shares: np.ndarray, stream: int = 0) -> np.ndarray:
        """Each sample's part, or -1. Whole groups go where their classes are most lacking."""
        counts = np.zeros((self.groups.max() + 1, self.members.shape[1]))
        np.add.at(counts, self.groups[among], self.members[among])
        totals = counts.sum(0).clip(1)
        weights = counts / totals
        order = np.random.default_rng([self.seed, stream]).permutation(
            np.flatnonzero(counts[:, -1])
        )
        # Groups that are a large part of some class go first; small ones then even things out.
        large = weights[order].max(1) * (weights[order].max(1) > shares.min() / 8)
        order = order[np.argsort(-large, kind="stable")]
        held = np.zeros((len(shares), counts.shape[1]))
        parts = np.full(len(counts), -1)
        left = (counts > 0).sum(0)
        for group in order:
            has = counts[group] > 0
            cost = (held + weights[group] / 2) @ weights[group] / shares
            # A class's last groups must go to the parts that have none of it yet.
            lacking = (held == 0) & has & (left <= (held == 0).sum(0))
            if lacking.any():
                cost[~lacking.any(1)] = np.inf
            parts[group] = part = cost.argmin()
            held[part] += weights[group]
            left -= has
        return np.where(among, parts[self.groups], -1)
