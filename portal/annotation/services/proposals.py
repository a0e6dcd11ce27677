"""Model assistance. A proposal belongs to the case; only a reader can copy it into a read."""

from django.db.models import QuerySet

from cxrcore.inference.card import Card, Result
from portal.accounts.models import Project
from portal.annotation.models import Case
from portal.experiments.models import Bundle

# Each proposal costs the reader a key, so only those near the model's best are worth showing.
MAX_PROPOSALS = 4
SHARE_OF_BEST = 0.5


def detectors(project: Project) -> QuerySet[Bundle]:
    return project.bundles.filter(card__task="detection").select_related("experiment")


def set_proposals(case: Case, result: Result, card: Card, bundle_id: int) -> None:
    """Fill in `proposals` and `uncertainty`. An image that the model calls normal gets no box."""
    boxes = [
        box
        for box in (result.boxes if result.label in card.box_classes else [])
        if case.study.class_called(box.label)
        and box.xyxy[0] < box.xyxy[2]
        and box.xyxy[1] < box.xyxy[3]
    ]
    case.proposals = [
        {
            "id": f"model-{bundle_id}-{index}",
            "label": case.study.class_called(box.label),
            "xyxy": box.xyxy,
            "score": box.score,
        }
        for index, box in enumerate(boxes[:MAX_PROPOSALS])
        if (box.score or 0) >= SHARE_OF_BEST * (boxes[0].score or 0)
    ]
    # Margin sampling. An image that the model turned away has no margin, and so comes first.
    best, second, *_ = [*sorted(result.probabilities.values(), reverse=True), 0, 0]
    case.uncertainty = 1 - (best - second)
