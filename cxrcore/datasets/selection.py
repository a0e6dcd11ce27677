"""Choose the classes and images that one experiment learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cxrcore.datasets.geometry import fuse
from cxrcore.datasets.labels import class_key, is_no_finding, rename
from cxrcore.datasets.model import Box, Dataset, Sample, Skipped
from cxrcore.errors import CxrError

OTHERS = "*"
CHEST_MARGIN = 0.05


@dataclass(frozen=True)
class Selection:
    samples: tuple[Sample, ...]
    classes: tuple[str, ...]
    box_classes: tuple[str, ...]  # empty for a classifier
    excluded: tuple[Skipped, ...]
    chest_boxes: bool  # the boxes are stand-ins around the chest, which locate nothing


def select(
    dataset: Dataset,
    *,
    detection: bool,
    classes: Sequence[str] = (),
    merge: Mapping[str, str] | None = None,
    chest_boxes: bool = False,
) -> Selection:
    """Merge classes, keep the chosen ones, and leave out images that the task cannot use."""
    present = sorted({label for sample in dataset.samples for label in sample.labels})
    names = merged_names(present, merge or {}, classes)
    merged = sorted(set(names.values()))
    chosen = {_find(name, merged) for name in classes} or set(merged)
    # Every spelling of "nothing found" is one class of negatives.
    negatives = sorted(name for name in chosen if is_no_finding(name))
    names = {
        old: "" if new not in chosen else negatives[0] if detection and new in negatives else new
        for old, new in names.items()
    }
    # Drawn boxes, where there are any, define the classes.
    drawn = any(names.get(box.label) for sample in dataset.samples for box in sample.boxes)
    chest_boxes = chest_boxes and detection and not drawn
    samples, excluded = [], []
    for original in dataset.samples:
        sample = rename(original, names)
        outcome: Sample | str
        if not original.labels:
            outcome = "Unlabelled"
        elif not sample.labels:
            outcome = "Not in a chosen class"
        elif not detection:
            outcome = sample if len(sample.labels) == 1 else "Several findings on one image"
        else:
            outcome = _for_detector(sample, chest_boxes)
        if isinstance(outcome, str):
            excluded.append(Skipped(sample.name, outcome))
        else:
            samples.append(replace(outcome, boxes=fuse(outcome.boxes)))
    box_classes = sorted({box.label for s in samples for box in s.boxes}) if detection else []
    if not present:
        raise CxrError("No image has a label. Put images in class folders, or add a label table.")
    if detection and not box_classes:
        raise CxrError("A detector needs boxes. Choose a classifier, or set chest_boxes=true.")
    if not samples:
        raise CxrError("Every image has several findings. Choose or merge classes to leave one.")
    kept = sorted({label for sample in samples for label in sample.labels})
    return Selection(tuple(samples), tuple(kept), tuple(box_classes), tuple(excluded), chest_boxes)


def _for_detector(sample: Sample, chest_boxes: bool) -> Sample | str:
    """The sample as a detector sees it, or the reason to leave it out."""
    if sample.boxes:
        return replace(sample, labels=tuple(sorted({box.label for box in sample.boxes})))
    if len(sample.labels) > 1:
        return "Several findings and no box"
    if chest_boxes:
        x, y = sample.width * CHEST_MARGIN, sample.height * CHEST_MARGIN
        box = Box(sample.labels[0], (x, y, sample.width - x, sample.height - y))
        return replace(sample, boxes=(box,))
    return sample if is_no_finding(sample.labels[0]) else "A finding with no box"


def merged_names(
    present: Sequence[str], merge: Mapping[str, str], classes: Sequence[str]
) -> dict[str, str]:
    """Each class's name after the merge."""
    named = {_find(old, present): new for old, new in merge.items() if old != OTHERS}
    # A class that others are merged into, or that is chosen by name, is not among the "others".
    targets = {class_key(name): name for name in merge.values()}
    spared = {class_key(name) for name in classes}
    return {
        label: named.get(label)
        or targets.get(class_key(label))
        or (label if class_key(label) in spared else merge.get(OTHERS, label))
        for label in present
    }


def _find(name: str, classes: Sequence[str]) -> str:
    if name in classes:
        return name
    for known in classes:
        if class_key(known) == class_key(name):
            return known
    raise CxrError(f"The data has no class “{name}”. Its classes are: {', '.join(classes)}.")
