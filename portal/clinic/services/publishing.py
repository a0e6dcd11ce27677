"""Publishing, rolling back and retiring. Each takes effect on the very next request."""

import re
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import Max

from cxrcore import DISCLAIMER
from cxrcore.errors import CxrError
from cxrcore.inference.bundle import read_validation
from cxrcore.inference.predictor import Predictor
from portal.accounts import trail
from portal.accounts.models import Project
from portal.clinic.models import PublishedModel, Release
from portal.clinic.services.release_gate import review
from portal.clinic.services.thresholds import Validation
from portal.experiments.bundles import local_folder
from portal.experiments.models import Bundle

FIRST_NAME = "chest-xray"
NAME = r"[a-z0-9][a-z0-9_-]{0,49}"


def usual_name(project: Project) -> str:
    default = project.published_models.filter(is_default=True).first()
    return default.name if default else FIRST_NAME


def validation_of(bundle: Bundle) -> Validation:
    return Validation(bundle.card["classes"], *read_validation(local_folder(bundle)))


def publish(
    bundle: Bundle,
    name: str = "",
    *,
    sensitivities: Mapping[str, float] = {},
    reason: str = "",
    user: Any = None,
) -> Release:
    """Make the bundle the next version of `name`, and the one that answers."""
    name, reason = name or usual_name(bundle.project), " ".join(reason.split())
    if not re.fullmatch(NAME, name):
        raise CxrError("A model's name has up to 50 lower-case letters, digits and hyphens.")
    limits = [*bundle.card["limits"], *_gate_limits(bundle, reason)]
    Predictor(local_folder(bundle))  # a damaged bundle must not replace one that works
    validation = validation_of(bundle)
    thresholds = validation.thresholds(sensitivities)
    limits += [
        f"{point.name} is the answer from a probability of {point.threshold:.3g}. That found "
        f"{point.sensitivity:.0%} of its {point.images} validation images."
        for point in validation.operating_points(thresholds)
        if point.threshold is not None
    ]
    with transaction.atomic():
        _lock(bundle.project)
        model, _ = PublishedModel.objects.get_or_create(project=bundle.project, name=name)
        release = model.releases.create(
            version=model.releases.aggregate(last=Max("version", default=0))["last"] + 1,
            bundle=bundle,
            thresholds=thresholds,
            limits=list(dict.fromkeys([*limits, DISCLAIMER])),
            reason=reason,
            user=user,
        )
        _serve(release)
        trail.record(bundle.project, user, "published", f"{release}. {reason}".strip())
    return release


@transaction.atomic
def roll_back(release: Release, user: Any = None) -> None:
    """Serve a version that was published before."""
    _lock(release.model.project)
    _serve(release)
    trail.record(release.model.project, user, "went back to", release)


@transaction.atomic
def retire(model: PublishedModel, user: Any = None) -> None:
    """Its requests are refused from now on. They never pass silently to another model."""
    PublishedModel.objects.filter(pk=model.pk).update(live=None)
    trail.record(model.project, user, "retired the model", model)


@transaction.atomic
def make_default(model: PublishedModel, user: Any = None) -> None:
    _lock(model.project)
    _set_default(model)
    trail.record(model.project, user, "made the default model", model)


def _gate_limits(bundle: Bundle, reason: str) -> list[str]:
    found = review(bundle)
    if not found.needs_reason:
        return ["It passed an external evaluation."] * bool(found.passed_on)
    if not reason:
        raise CxrError(
            f"This model cannot be published as it is. {' '.join(found.concerns + found.notes)}\n"
            "Evaluate it on another hospital's images, or give a reason (--reason TEXT)."
        )
    concerns = " ".join(found.concerns)
    return [f"{concerns} It was published without passing an external evaluation: {reason}"]


def _serve(release: Release) -> None:
    models = PublishedModel.objects.filter(project=release.model.project)
    models.filter(pk=release.model_id).update(live=release)
    # A retired default stays the default: its callers did not ask for this model.
    if not models.filter(is_default=True).exists():
        _set_default(release.model)


def _set_default(model: PublishedModel) -> None:
    PublishedModel.objects.filter(project=model.project).update(is_default=False)
    PublishedModel.objects.filter(pk=model.pk).update(is_default=True)


def _lock(project: Project) -> None:
    """Two managers who publish at once must not take the same number, or both the default."""
    Project.objects.select_for_update().get(pk=project.pk)
