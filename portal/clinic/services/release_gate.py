"""Whether a model's scores can be believed well enough to let clinics call it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from cxrcore.inference.card import Card
from cxrcore.studies.wording import listed
from portal.experiments.models import Bundle

# Each doubted class needs this AUC, with its whole 95% interval above chance.
LEAST_AUC = 0.7
LEAST_IMAGES = 10


class Review(NamedTuple):
    concerns: list[str]
    passed_on: str  # the external data that settles them, if any

    @property
    def needs_reason(self) -> bool:
        return bool(self.concerns) and not self.passed_on


def review(bundle: Bundle) -> Review:
    card = Card.model_validate(bundle.card)
    flagged = [name for name, own in card.audit.get("classes", {}).items() if own["shortcut"]]
    concerns, doubted = [], set(flagged)
    if flagged:
        concerns.append(f"The audit found a shortcut for {listed(flagged)}.")
    if card.recipe.split == "image":
        concerns.append("It was split by image, so its scores may come from remembering patients.")
        doubted |= set(card.classes)
    if not card.audit:
        concerns.append("Its data was never audited.")
        doubted |= set(card.classes)
    verdicts = [
        (name, [_passes(metrics, label) for label in doubted])
        for name, metrics in _external_tests(bundle)
        if doubted and metrics and metrics["overlap"]["independent"]
    ]
    # A pass at one hospital does not cancel a failure at another.
    if any(False in verdict for _, verdict in verdicts):
        return Review([*concerns, "It failed an external evaluation."], "")
    return Review(concerns, next((name for name, verdict in verdicts if all(verdict)), ""))


def _external_tests(bundle: Bundle) -> Iterator[tuple[str, dict[str, Any] | None]]:
    yield "its study's external test set", bundle.card["results"].get("external")
    for evaluation in bundle.evaluations.all():
        yield evaluation.dataset_name, evaluation.metrics


def _passes(metrics: dict[str, Any], label: str) -> bool | None:
    """None if the data has too few images with the class, or without it, to tell."""
    own = metrics["classes"].get(label)
    if not own or own["auc"] is None:
        return None
    if min(own["support"], own["fp"] + own["tn"]) < LEAST_IMAGES:
        return None
    interval = metrics["intervals"]["classes"][label]["auc"]  # None if every resample agrees
    return own["auc"] >= LEAST_AUC and (interval[0] > 0.5 if interval else own["auc"] == 1)
