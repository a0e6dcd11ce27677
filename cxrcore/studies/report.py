"""report.json: computed once, and small whatever the number of predictions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cxrcore import DISCLAIMER
from cxrcore.datasets.model import Sample, Skipped
from cxrcore.metrics.summary import summarise
from cxrcore.registry import get_plugin
from cxrcore.studies.external import set_apart
from cxrcore.studies.pages import standalone_html
from cxrcore.studies.wording import PROBE_NAMES, counted, listed

if TYPE_CHECKING:
    from cxrcore.studies.plan import Study

_MOST_LISTED = 8
_MOST_ERRORS = 25


def build_report(
    study: "Study",
    predictions: pd.DataFrame | None,
    audit: dict[str, Any],
    external: pd.DataFrame | None = None,
) -> dict[str, Any]:
    report: dict[str, Any] = {"accuracy": None, "classes": {}}
    if predictions is not None:
        report = summarise(predictions, curves=True)
    report |= {
        "audit": audit,
        "external": None if external is None else _external(study, external),
        "study": _describe(study),
    }
    notes = exclusion_notes(report["study"]["excluded"])
    if predictions is not None:
        if (scored := predictions["fold"].nunique()) < len(study.test_folds):
            notes.append(f"Only {scored} of {len(study.test_folds)} folds are scored.")
        notes += score_notes(report)
    if study.recipe.chest_boxes and study.task == "detection":
        notes.append(
            "With no boxes in the data, it learnt one around the chest. That is not scored."
        )
    return report | {"limits": _limits(report), "notes": notes, "disclaimer": DISCLAIMER}


def card_results(report: Mapping[str, Any]) -> dict[str, Any]:
    """The part that travels with a model: its scores, without the curves."""
    left_out = ("audit", "study", "curves", "folds", "limits", "notes", "disclaimer")
    results = {key: value for key, value in report.items() if key not in left_out}
    if results.get("external"):
        results["external"] = card_results(results["external"])
    return results | ({"split": report["study"]["split"]} if "study" in report else {})


def render_report(report: Mapping[str, Any], predictions: pd.DataFrame | None) -> str:
    """One HTML file that needs no network."""
    errors = []
    if predictions is not None and {"image", "confidence"} <= set(predictions):
        wrong = predictions[predictions["truth"] != predictions["predicted"]]
        errors = wrong.nlargest(_MOST_ERRORS, "confidence").to_dict("records")
    return standalone_html(report, errors)


def count_reasons(skipped: Iterable[Skipped]) -> dict[str, int]:
    counts = Counter(one.reason.rstrip(".") for one in skipped)
    common = dict(counts.most_common(_MOST_LISTED))
    rest = counts.total() - sum(common.values())
    return common | ({"Other reasons": rest} if rest else {})


def exclusion_notes(excluded: Mapping[str, int]) -> list[str]:
    reasons = "; ".join(f"{reason} ({count:,})" for reason, count in excluded.items())
    total = counted(sum(excluded.values()), "image or row", "images or rows")
    return [f"Left out {total}: {reasons}."] if excluded else []


def score_notes(metrics: Mapping[str, Any]) -> list[str]:
    """What a reader should know before quoting these figures."""
    notes = []
    if count := metrics["split_patients"]:
        notes.append(f"Split by image: {counted(count, 'patient')} lay in several folds.")
    if count := metrics["unclear"]:
        notes.append(f"The scores include {counted(count, 'close call')}, marked as unclear.")
    if absent := [name for name, own in metrics["classes"].items() if not own["support"]]:
        notes.append(f"No image shows {listed(absent, 'or')}, so some measures are undefined.")
    return notes


def _external(study: "Study", table: pd.DataFrame) -> dict[str, Any]:
    """Every fold's model scored the same images. Their answers are pooled."""
    samples, overlap = set_apart(study.external, study.samples)
    metrics = summarise(table[table["sha256"].isin({sample.sha256 for sample in samples})])
    models = int(table["fold"].nunique())
    folds, images = counted(models, "fold"), counted(len(samples), "image")
    pooled = f"The models of {folds} scored the same {images}, and counts here pool their answers."
    notes = [pooled, *score_notes(metrics)]
    return metrics | {"models": models, "overlap": overlap, "notes": notes}


def _limits(report: Mapping[str, Any]) -> list[str]:
    """The sentences that go with each of the model's answers."""
    limits = []
    for name, own in report["audit"].get("classes", {}).items():
        if own["shortcut"]:
            clues = listed([PROBE_NAMES[probe] for probe in own["probes"]], "or")
            limits.append(
                f"In the training data, {name} can be told from {clues} alone, so the model "
                "may not be reading the lungs."
            )
    if report["study"]["split"] == "image":
        limits.append("Its scores come from a split by image, which leaks patients.")
    if report["accuracy"] is None:
        limits.append("The model was not cross-validated.")
    external = report["external"]
    if (
        not (external and external["overlap"]["independent"])
        and report["study"]["split"] != "source"
    ):
        limits.append("Its study included no test on images from another source.")
    return limits


def _describe(study: "Study") -> dict[str, Any]:
    recipe, samples, plugin = study.recipe, study.samples, get_plugin(study.recipe.model)
    sources: dict[str, Counter[str]] = defaultdict(Counter)
    for sample in samples:
        sources[sample.source].update(sample.labels)
    ages = [sample.age for sample in samples if sample.age is not None]
    return {
        "model": recipe.model,
        "summary": plugin.summary,
        "task": study.task,
        "split": recipe.split,
        "classes": list(study.classes),
        **_size(samples),
        "boxes": sum(len(sample.boxes) for sample in samples),
        "images_with_readers": sum(bool(sample.reads) for sample in samples),
        "sources": {name: dict(counts) for name, counts in sorted(sources.items())},
        "sex": _tally(sample.sex for sample in samples),
        "view": _tally(sample.view for sample in samples),
        "age": {"known": len(ages), "quartiles": np.percentile(ages, [25, 50, 75]).tolist()}
        if ages
        else None,
        "excluded": count_reasons(study.excluded),
        "folds": [
            {"fold": fold.number}
            | {
                part: _size([samples[at] for at in getattr(fold, part)])
                for part in ("train", "validation", "test")
            }
            for fold in study.folds
        ],
        "recipe": recipe.model_dump(mode="json"),
        "versions": study.versions,
        "paper": plugin.paper,
        "claims": [asdict(claim) for claim in plugin.claims if recipe.preset == "paper"],
    }


def _size(samples: Sequence[Sample]) -> dict[str, int]:
    return {"images": len(samples), "patients": len({sample.patient for sample in samples})}


def _tally(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(filter(None, values)).most_common(_MOST_LISTED))
