"""What could carry a test image's answer into training, and whether it does."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from cxrcore.datasets.folds import Fold
from cxrcore.datasets.model import Sample
from cxrcore.studies.wording import counted


def find_leakage(
    samples: Sequence[Sample], groups: Sequence[int], folds: Sequence[Fold]
) -> dict[str, Any]:
    """`groups` joins a patient's images and their copies. No names: this goes with a model."""
    sizes = Counter(groups)
    copies = defaultdict(list)
    for sample in samples:
        if sample.duplicate_group:
            copies[sample.duplicate_group].append(sample)
    parts: dict[str, list[int]] = {"test": [], "rest": []}
    for at, sample in enumerate(samples):
        if sample.split:
            parts["test" if sample.split == "test" else "rest"].append(at)

    def shared(test: Iterable[int], training: Iterable[int]) -> int:
        trained = {groups[at] for at in training}
        return sum(groups[at] in trained for at in test)

    def differing(values: Iterable[Iterable[Any]]) -> int:
        return sum(len(set(own)) > 1 for own in values)

    tested_together = 1 / (len(folds) if len(folds) > 1 else 5)
    return {
        "leaked_images": sum(shared(fold.test, fold.train + fold.validation) for fold in folds),
        "leak_if_split_by_image": sum(1 - tested_together ** (sizes[g] - 1) for g in groups)
        / len(samples),
        "leaked_in_given_split": shared(parts["test"], parts["rest"]),
        "duplicate_groups": len(copies),
        "duplicates_across_sources": differing([s.source for s in own] for own in copies.values()),
        "conflicting_labels": differing(
            [frozenset(s.labels) for s in own if s.labels] for own in copies.values()
        ),
        "unknown_patients": sum(not sample.patient_known for sample in samples),
    }


def explain_leakage(leakage: dict[str, Any]) -> list[dict[str, str]]:
    """Each finding is a `warning` to act on, or a leak that is `prevented`."""
    findings = []
    if count := leakage["leaked_images"]:
        text = f"{counted(count, 'test image')} had the same patient in training. Split by patient."
        findings.append(("warning", text))
    elif (share := leakage["leak_if_split_by_image"]) >= 0.005:
        text = (
            f"A split by image would put the patients of {share:.0%} of test images in training "
            "too. Folds by patient keep each patient on one side."
        )
        findings.append(("prevented", text))
    if count := leakage["leaked_in_given_split"]:
        text = (
            f"The data's own test split shares a patient or a picture with its training part in "
            f"{counted(count, 'image')}. Do not report scores on that split."
        )
        findings.append(("warning", text))
    if count := leakage["duplicate_groups"]:
        across = leakage["duplicates_across_sources"]
        text = (
            f"Found copies of {counted(count, 'picture')}"
            + (f" ({across:,} across sources)" if across else "")
            + ". Copies always stay in one fold."
        )
        findings.append(("prevented", text))
    if count := leakage["conflicting_labels"]:
        text = (
            f"The copies of {counted(count, 'picture')} carry different labels. "
            "Correct or exclude them; `cxr inspect` lists them."
        )
        findings.append(("warning", text))
    if count := leakage["unknown_patients"]:
        text = (
            f"No patient id is known for {counted(count, 'image')}, so each counts as its own "
            "patient and a person could be on both sides. Add a table with a patient column."
        )
        findings.append(("warning", text))
    return [{"level": level, "text": text} for level, text in findings]
