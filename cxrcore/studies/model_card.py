"""A model card: what the CLAIM checklist for AI in medical imaging asks, and a study knows."""

from collections.abc import Mapping
from typing import Any

from cxrcore import DISCLAIMER
from cxrcore.studies.sheet import Entry, Table
from cxrcore.studies.tables import headline
from cxrcore.studies.wording import HEADLINE_NAMES, counted, listed, split_by_image

Report = Mapping[str, Any]

_SPLITS = {
    "patient": "By patient: no patient and no copy of a picture is in two parts.",
    "image": "By image: a patient may be in both training and test, which flatters every score.",
    "source": "By source: each fold tests on a source that it never trained on.",
}
FOR_THE_AUTHORS = (
    "Where and when the images were taken, with what equipment, and who was eligible",
    "Who made the labels, by what definition, and how well they agreed",
    "Ethics approval, consent and the terms of each source",
    "How the sample size was chosen, and any registration, protocol and funding",
)


def card_sections(report: Report) -> dict[str, dict[str, str]]:
    """Section → topic → statement."""
    study, recipe = report["study"], report["study"]["recipe"]
    tested = sum(bool(fold["fold"]) for fold in study["folds"])
    steps = ["one grey channel with bone white"]
    steps += ["blank margins cut"] * recipe["crop_margins"]
    steps += ["histogram equalised"] * recipe["equalise"]
    steps.append(f"resized to {recipe['image_size']} px")
    start = "Random weights"
    if recipe["pretrained"] or recipe["weights"]:
        start = "Weights from a local file" if recipe["weights"] else "Public pretrained weights"
        start += ", kept fixed" * recipe["freeze"]
    size = f"{counted(study['images'], 'image')} of {counted(study['patients'], 'patient')}"
    boxes = f" and {counted(study['boxes'], 'box', 'boxes')}" if study["boxes"] else ""
    read = study["images_with_readers"]
    readers = f"Readers are named for {counted(read, 'image')}." if read else "No reader is named."
    backbone = f" on {recipe['backbone']}" if recipe["backbone"] else ""
    summary, external = study["summary"].rstrip("."), report["external"]
    return {
        "Purpose": {
            "Task": f"{study['task'].capitalize()} of {listed(study['classes'])} on frontal chest "
            "radiographs.",
            "Design": "Retrospective, on existing images.",
            "Intended use": DISCLAIMER,
        },
        "Data": {
            "Images": f"{size}, from {counted(len(study['sources']), 'source')}.",
            "Exclusions": _counts(study["excluded"]) or "None.",
            "Sex": _counts(study["sex"]) or "Not recorded.",
            "Age": _age(study["age"]),
            "View": _counts(study["view"]) or "Not recorded.",
            "Reference standard": f"The labels{boxes} that the data held when the study began. "
            + readers,
            "Preprocessing": f"{', '.join(steps).capitalize()}.",
            "Split": f"{counted(tested, 'test fold')}. {_SPLITS[study['split']]} Early stopping "
            "and calibration use a validation part of the training images.",
        },
        "Model": {
            "Network": f"{study['model']}{backbone}, {recipe['preset']} preset. {summary}.",
            **({"Paper": study["paper"]} if study["paper"] else {}),
            "Initialisation": f"{start}.",
            "Software": ", ".join(f"{name} {number}" for name, number in study["versions"].items()),
        },
        "Results": {
            "Internal test": _scores(report) if report["classes"] else "Not cross-validated.",
            "External test": f"{_scores(external)} {external['overlap']['message']}"
            if external
            else "None in this study.",
            "Uncertainty": "Ranges are 95% intervals from a bootstrap over patients.",
            "Audit": report["audit"]["verdict"],
            "Leakage": " ".join(f["text"] for f in report["audit"]["findings"]) or "None found.",
            "Limits": " ".join(report["limits"]) or "None found by the study's own checks.",
        },
    }


def card_tables(report: Report) -> dict[str, Table]:
    study = report["study"]
    parts = ("train", "validation", "test")
    partitions: list[list[Entry]] = [
        [f"Fold {fold['fold']}" if fold["fold"] else "Final model"]
        + [fold[part][unit] for part in parts for unit in ("images", "patients")]
        for fold in study["folds"]
    ]
    return {
        "sources": Table(
            "Images of each class, by source",
            "",
            ["Source", *study["classes"]],
            [
                [source or "Unnamed", *(counts.get(name, 0) for name in study["classes"])]
                for source, counts in study["sources"].items()
            ],
        ),
        "partitions": Table(
            "Partitions",
            "",
            ["Fold"]
            + [
                f"{p} {unit}"
                for p in ("Training", "Validation", "Test")
                for unit in ("images", "patients")
            ],
            partitions,
            by_image=split_by_image(report),
        ),
    }


def _counts(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{name}: {count:,}" for name, count in counts.items())


def _age(age: Report | None) -> str:
    if not age:
        return "Not recorded."
    low, median, high = age["quartiles"]
    known = counted(age["known"], "image")
    return f"Median {median:.0f} (quartiles {low:.0f} to {high:.0f}), known for {known}."


def _scores(report: Report) -> str:
    scores = "; ".join(f"{HEADLINE_NAMES[key]} {cell}" for key, cell in headline(report).items())
    return f"{'Split by image. ' * split_by_image(report)}{scores}."
