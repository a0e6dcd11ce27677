"""A test set from elsewhere: naming its classes as the model does, and finding what is not new."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from cxrcore.datasets.duplicates import overlap
from cxrcore.datasets.folds import linked_groups
from cxrcore.datasets.labels import class_key, rename
from cxrcore.datasets.model import Dataset, Sample, Skipped
from cxrcore.datasets.selection import OTHERS, Selection, select
from cxrcore.errors import CxrError
from cxrcore.recipe import Recipe
from cxrcore.registry import get_plugin
from cxrcore.studies.wording import counted, listed


def select_external(dataset: Dataset, recipe: Recipe, classes: Sequence[str]) -> Selection:
    """The images that a model with these classes can be right or wrong about."""
    known = {class_key(name): name for name in classes}
    merged = {class_key(old): new for old, new in recipe.merge.items()}

    def translate(label: str) -> str:
        key = class_key(label)
        if key in merged:
            return known.get(class_key(merged[key]), "")
        if label in classes:
            return label
        return known.get(key) or known.get(class_key(merged.get(OTHERS, "")), "")

    names = {label: translate(label) for sample in dataset.samples for label in sample.labels}
    if not any(names.values()):
        raise CxrError(
            f"The model knows {listed(classes)}, but the data has "
            f"{listed(sorted(names)[:10]) or 'no labels'}. Name its classes as the model does."
        )
    samples, unknown = [], []
    for sample in dataset.samples:
        renamed = rename(sample, names)
        if sample.labels and not renamed.labels:
            unknown.append(Skipped(sample.name, "Not in a class that the model knows"))
        else:
            samples.append(renamed)
    # Without boxes, a detector can still be scored on its diagnosis.
    boxed = any(sample.boxes for sample in samples) and get_plugin(recipe.model).task == "detection"
    chosen = select(Dataset(tuple(samples)), detection=boxed)
    return replace(chosen, excluded=(*unknown, *chosen.excluded))


def set_apart(
    samples: Sequence[Sample], training: Sequence[Sample], seen: Collection[str] = ()
) -> tuple[list[Sample], dict[str, Any]]:
    """The samples to score, and what was found. `seen` has the hashes of more training images.

    A training image's copy is left out, with every other image of its patient. If that leaves
    nothing, all are scored, and the result is marked as not independent.
    """
    hashes = {*seen, *(sample.sha256 for sample in training)}
    copies = {sample.name for sample in samples if sample.sha256 in hashes}
    if training:
        rest = [sample for sample in samples if sample.name not in copies]
        copies |= {sample.name for sample, _ in overlap(rest, training)}
    patients = {sample.patient for sample in training if sample.patient_known}
    groups = linked_groups(samples)
    tainted = {
        group
        for sample, group in zip(samples, groups, strict=True)
        if sample.name in copies or sample.patient in patients
    }
    new = [sample for sample, group in zip(samples, groups, strict=True) if group not in tainted]
    shared = len(samples) - len(new)
    causes = f"{len(copies):,} as the same picture, {shared - len(copies):,} by their patient"
    if not new:
        message = (
            f"Every image overlaps the training data ({causes}). These scores are not a test: "
            "evaluate on other patients."
        )
    elif shared:
        message = (
            f"{counted(shared, 'image')} of {len(samples):,} overlapped the training data "
            f"({causes}). The scores leave them out."
        )
    elif training:
        message = "No image is a copy of a training image, or of a training patient."
    else:
        message = "No image is an exact copy of a training image."
    if not training:
        message += " Resized or cropped copies were not looked for: that needs the training data."
    found = {"images": shared, "copies": len(copies), "independent": bool(new), "message": message}
    return new or list(samples), found
