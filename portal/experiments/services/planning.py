"""From a user's choices to studies, before anything is stored or queued."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Any

from cxrcore import datasets as core
from cxrcore.errors import CxrError
from cxrcore.recipe import Recipe
from cxrcore.registry import get_plugin
from cxrcore.studies.plan import Study, plan_study
from portal.datasets.models import Dataset
from portal.datasets.services import to_core
from portal.storage import server_path

# What decides the folds. All experiments of a comparison take these from the first.
SHARED_FIELDS = {"classes", "merge", "folds", "split", "validation", "final", "seed"}
# What makes sense for one plugin only, and so is not passed on to its rivals.
OWN_FIELDS = {"backbone", "head", "pretrained", "weights", "freeze", "views"}

ABLATION: dict[str, dict[str, Any]] = {
    "original": {"balance_classes": False, "augmentation": "none"},
    "balanced": {"balance_classes": True, "augmentation": "none"},
    "augmented": {"balance_classes": True, "augmentation": "paper-a"},
}
BASELINES = {
    "MobileNetV2": ("timm-classifier", {"backbone": "mobilenetv2_100.ra_in1k"}),
    "VGG-16": ("timm-classifier", {"backbone": "vgg16.tv_in1k"}),
    "ResNet-50": ("timm-classifier", {"backbone": "resnet50.a1_in1k"}),
    "Faster R-CNN": ("faster-rcnn", {}),
}


class Comparison(StrEnum):
    NONE = "none"
    MODELS = "models"
    ABLATION = "ablation"
    BASELINES = "baselines"


def make_recipes(
    model: str,
    preset: str,
    changes: Mapping[str, Any],
    comparison: str = Comparison.NONE,
    rivals: Sequence[str] = (),
) -> dict[str, Recipe]:
    """Each recipe to run, under a name that tells it from the others."""
    changes = dict(changes)
    if changes.get("weights"):
        changes["weights"] = str(server_path(changes["weights"]))
    plugin = get_plugin(model)
    if comparison == Comparison.ABLATION:
        return {
            f"{model}, {step}": plugin.recipe(preset, **changes | settings)
            for step, settings in ABLATION.items()
        }

    recipe = plugin.recipe(preset, **changes)
    others: Mapping[str, tuple[str, Mapping[str, Any]]] = {}
    if comparison == Comparison.BASELINES:
        others = BASELINES
    elif comparison == Comparison.MODELS:
        others = {rival: (rival, {}) for rival in rivals if rival != model}
        if not others:
            raise CxrError("Choose at least one other model to compare with.")
    common = {name: value for name, value in changes.items() if name not in OWN_FIELDS}
    common |= recipe.model_dump(include=SHARED_FIELDS)
    return {model: recipe} | {
        name: get_plugin(rival).recipe(preset, **common, **settings)
        for name, (rival, settings) in others.items()
    }


def plan(
    dataset: Dataset,
    recipes: Mapping[str, Recipe],
    external: Dataset | None = None,
    load: Callable[[Dataset], core.Dataset] = to_core,
) -> dict[str, Study]:
    """One study for each recipe, all on the same images and folds."""
    if external == dataset:
        raise CxrError("The external test set must be another dataset than the training data.")
    data, outside = load(dataset), load(external) if external else None
    studies = _plan_each(data, recipes, outside)
    usable = [{sample.name for sample in study.samples} for study in studies.values()]
    common = set.intersection(*usable)
    if any(names != common for names in usable):
        # Classifiers and detectors leave out different images.
        dropped = set.union(*usable) - common
        reason = "another model of the comparison cannot use it"
        data = core.Dataset(
            tuple(sample for sample in data.samples if sample.name not in dropped),
            (*data.skipped, *(core.Skipped(name, reason) for name in sorted(dropped))),
        )
        studies = _plan_each(data, recipes, outside)

    first = next(iter(studies.values()))
    if any(_names(study) != _names(first) for study in studies.values()):
        raise CxrError("These models cannot be given the same images. Launch them one by one.")
    return {name: replace(study, folds=first.folds) for name, study in studies.items()}


def _plan_each(
    data: core.Dataset, recipes: Mapping[str, Recipe], external: core.Dataset | None
) -> dict[str, Study]:
    studies = {}
    for name, recipe in recipes.items():
        try:
            studies[name] = plan_study(data, recipe, external)
        except CxrError as error:
            raise CxrError(f"{name}: {error}" if len(recipes) > 1 else str(error)) from error
    return studies


def _names(study: Study) -> list[str]:
    return [sample.name for sample in study.samples]
