"""An experiment, frozen before any training: its images, labels, folds, recipe and versions."""

import json
import math
import platform
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from typing import Any

from cxrcore.datasets.folds import Fold, final_fold, make_folds
from cxrcore.datasets.model import Box, Dataset, ImageFile, Read, Sample, Skipped
from cxrcore.datasets.selection import select
from cxrcore.errors import CxrError
from cxrcore.recipe import PAPER_VARIANTS, Recipe
from cxrcore.registry import Task, get_plugin
from cxrcore.studies.external import select_external

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Study:
    recipe: Recipe
    task: Task
    classes: tuple[str, ...]
    box_classes: tuple[str, ...]
    samples: tuple[Sample, ...]
    folds: list[Fold]  # the test folds, then number 0 for the final model
    excluded: tuple[Skipped, ...]
    external: tuple[Sample, ...]  # a fixed test set that every fold scores
    versions: dict[str, str]

    @property
    def test_folds(self) -> list[Fold]:
        return [fold for fold in self.folds if fold.number]

    def to_json(self, fingerprints: bool = True) -> str:
        """Fingerprints are most of its size. Only the search for overlap needs them."""
        return json.dumps(
            {
                "format": FORMAT,
                "recipe": self.recipe.model_dump(),
                "task": self.task,
                "classes": self.classes,
                "box_classes": self.box_classes,
                "samples": [_store(sample, fingerprints) for sample in self.samples],
                "folds": [[f.number, f.train, f.validation, f.test] for f in self.folds],
                "excluded": [[skipped.item, skipped.reason] for skipped in self.excluded],
                "external": [_store(sample, fingerprints) for sample in self.external],
                "versions": self.versions,
            }
        )

    @classmethod
    def from_json(cls, text: str | bytes, open_file: Callable[[str], ImageFile]) -> "Study":
        """`open_file` finds an image by its hash."""
        stored = json.loads(text)
        if stored["format"] > FORMAT:
            raise CxrError("This study comes from a newer cxrlab. Upgrade to open it.")
        return cls(
            recipe=Recipe(**stored["recipe"]),
            task=stored["task"],
            classes=tuple(stored["classes"]),
            box_classes=tuple(stored["box_classes"]),
            samples=tuple(_restore(row, open_file) for row in stored["samples"]),
            folds=[Fold(number, *map(tuple, parts)) for number, *parts in stored["folds"]],
            excluded=tuple(Skipped(*row) for row in stored["excluded"]),
            external=tuple(_restore(row, open_file) for row in stored["external"]),
            versions=stored["versions"],
        )


def plan_study(dataset: Dataset, recipe: Recipe, external: Dataset | None = None) -> Study:
    task = get_plugin(recipe.model).task
    chosen = select(
        dataset,
        detection=task == "detection",
        classes=recipe.classes,
        merge=recipe.merge,
        chest_boxes=recipe.chest_boxes,
    )
    if task == "classification" and len(chosen.classes) < 2:
        raise CxrError(f"A classifier needs two classes or more, not only {chosen.classes[0]}.")
    split: dict[str, Any] = recipe.model_dump(include={"split", "validation", "seed"})
    folds = make_folds(chosen.samples, folds=recipe.folds, **split)
    if recipe.final:
        folds.append(final_fold(chosen.samples, **split))
    # The record says what is done.
    done = {"chest_boxes": chosen.chest_boxes, "epochs": _epochs(recipe, folds)}
    recipe = recipe.model_copy(update=done)
    tested = select_external(external, recipe, chosen.classes) if external else None
    libraries = ("cxrlab", "torch", "timm", "numpy")
    return Study(
        recipe=recipe,
        task=task,
        classes=tuple(chosen.classes),
        box_classes=tuple(chosen.box_classes),
        samples=tuple(chosen.samples),
        folds=folds,
        excluded=(*dataset.skipped, *chosen.excluded, *(tested.excluded if tested else ())),
        external=tuple(tested.samples if tested else ()),
        versions={"python": platform.python_version(), **{n: version(n) for n in libraries}},
    )


def _epochs(recipe: Recipe, folds: list[Fold]) -> int:
    images = min(len(fold.train) for fold in folds) * PAPER_VARIANTS.get(recipe.augmentation, 1)
    return max(recipe.epochs, math.ceil(recipe.min_steps / max(1, images // recipe.batch_size)))


def estimate_seconds(study: Study) -> float:
    """Roughly how long all folds take one after another, on two cores and from a cold cache."""
    recipe = study.recipe
    seconds_an_image = (recipe.image_size / 256) ** 2 / get_plugin(recipe.model).pace
    copies = PAPER_VARIANTS.get(recipe.augmentation, 1)
    shown = recipe.epochs * copies * sum(len(fold.train) for fold in study.folds)
    if recipe.freeze:
        # Features need only the forward third of a step, and a head costs next to nothing.
        shown = len(study.samples) * max(copies, recipe.views) // 3 + shown // 200
    return shown * seconds_an_image + 8 * len(study.folds)


def _store(sample: Sample, fingerprint: bool) -> dict[str, Any]:
    row = {field.name: getattr(sample, field.name) for field in fields(sample)}
    del row["file"]
    return row | {
        "boxes": list(map(asdict, sample.boxes)),
        "reads": [[read.reader, read.labels] for read in sample.reads],
        "fingerprint": sample.fingerprint.hex() if fingerprint else "",
    }


def _restore(row: dict[str, Any], open_file: Callable[[str], ImageFile]) -> Sample:
    row |= {
        "file": open_file(row["sha256"]),
        "labels": tuple(row["labels"]),
        "boxes": tuple(Box(**box | {"xyxy": tuple(box["xyxy"])}) for box in row["boxes"]),
        "reads": tuple(Read(reader, tuple(labels)) for reader, labels in row["reads"]),
        "fingerprint": bytes.fromhex(row["fingerprint"]),
    }
    return Sample(**row)
