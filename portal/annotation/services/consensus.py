"""From a case's reads to its reference standard. Nothing here changes a read."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from cxrcore.metrics.agreement import match_boxes
from portal.annotation.marks import MarkedBox, Marks
from portal.annotation.models import Case, Read, ReadingStudy
from portal.datasets.models import Item
from portal.datasets.services import clear_reference, set_reference

State = Case.State


def consensus(study: ReadingStudy, reads: Sequence[Read]) -> Marks | None:
    """What the reads say together, with each box the mean of theirs. None if they disagree.

    They agree when every pair has the same labels, no two grades differ, and their boxes pair off
    with at least the study's IoU.
    """
    opinions = [read.opinion(study) for read in reads]
    grades = {read.marks.grade for read in reads} - {""}
    if len(grades) > 1:
        return None
    for one, other in combinations(opinions, 2):
        close = sum(overlap >= study.min_iou for *_, overlap in match_boxes(one.boxes, other.boxes))
        if one.labels != other.labels or not close == len(one.boxes) == len(other.boxes):
            return None

    first, *others = opinions
    lesions = [[box.xyxy] for box in first.boxes]
    for other in others:
        for this, that, _ in match_boxes(first.boxes, other.boxes):
            lesions[this].append(other.boxes[that].xyxy)
    marks = reads[0].marks
    return Marks(
        boxes=tuple(
            MarkedBox(label=box.label, xyxy=np.mean(corners, axis=0).round(2).tolist())
            for box, corners in zip(marks.boxes, lesions, strict=True)
        ),
        labels=marks.labels,
        finding=marks.finding,
        grade=next(iter(grades), ""),
    )


def settle(case: Case) -> None:
    """Bring a locked case's state, and its image's labels in the dataset, up to date."""
    state, marks = _verdict(case)
    reference = marks and marks.model_dump(mode="json")
    changed = reference != case.reference
    case.state, case.reference = state, reference
    case.save(update_fields=["state", "reference"])
    if changed:
        _publish(case.item_id)


def _verdict(case: Case) -> tuple[str, Marks | None]:
    reads = list(case.reads.exclude(worklist=None).select_related("worklist__reader"))
    finished = [read for read in reads if read.done]
    awaited = any(not read.done and read.worklist and not read.worklist.closed for read in reads)
    if awaited or not finished:
        return State.READING, None
    adjudication, _ = case.reads.get_or_create(worklist=None)
    if adjudication.done:
        return State.ADJUDICATED, adjudication.marks
    # Where a worklist was closed early, too few reads are no consensus.
    agreed = (
        consensus(case.study, finished) if len(finished) >= case.study.reads_per_image else None
    )
    return State.AGREED if agreed else State.DISPUTED, agreed


def _publish(item_id: int) -> None:
    """The newest study that has settled an image decides its labels."""
    item = Item.objects.select_for_update().get(pk=item_id)
    case = item.cases.filter(reference__isnull=False).select_related("study").last()
    if not case:
        clear_reference(item)
        return
    marks = Marks.model_validate(case.reference)
    # An unreadable image becomes unlabelled, which keeps it out of experiments.
    labels = () if marks.finding == "unreadable" else case.study.labels_of(marks)
    set_reference(item, labels, case.study.boxes_of(marks))
