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
    notes: list[str]  # why other external data did not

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
    passed, failed, notes = [], False, []
    for name, metrics in _external_tests(bundle):
        if not (doubted and metrics):
            continue
        if not metrics["overlap"]["independent"]:
            notes.append(f"The test on {name} does not count: it overlaps the training data.")
            continue
        verdicts = {label: _passes(metrics, label) for label in sorted(doubted)}
        if missed := [label for label, verdict in verdicts.items() if verdict is False]:
            failed = True
            notes.append(
                f"On {name}, {listed(missed)} did not reach an AUC of {LEAST_AUC} "
                "with an interval above chance."
            )
        elif untold := [label for label, verdict in verdicts.items() if verdict is None]:
            notes.append(
                f"The test on {name} cannot settle {listed(untold)}: "
                f"a class needs {LEAST_IMAGES} images with it, and {LEAST_IMAGES} without."
            )
        else:
            passed.append(name)
    # A pass at one hospital does not cancel a failure at another.
    if failed:
        return Review([*concerns, "It failed an external evaluation."], "", notes)
    return Review(concerns, passed[0] if passed else "", notes)


def _external_tests(bundle: Bundle) -> Iterator[tuple[str, dict[str, Any] | None]]:
    yield "the study's external set", bundle.card["results"].get("external")
    for evaluation in bundle.evaluations.all():
        yield evaluation.dataset_name, evaluation.metrics


def _passes(metrics: dict[str, Any], label: str) -> bool | None:
    """None if the data has too few images with the class, or without it, to tell."""
    own = metrics["classes"].get(label)
    if not own or own["auc"] is None:
        return None
    # A study's counts pool its folds' models, each of which answered for every image.
    if min(own["support"], own["fp"] + own["tn"]) < LEAST_IMAGES * metrics.get("models", 1):
        return None
    interval = metrics["intervals"]["classes"][label]["auc"]  # None if every resample agrees
    above_chance = interval[0] > 0.5 if interval else own["auc"] == 1
    return bool(own["auc"] >= LEAST_AUC and above_chance)
