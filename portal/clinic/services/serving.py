"""Finding the version that answers, and keeping the recently used ones loaded."""

import threading
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db import connection

from cxrcore.errors import CxrError
from cxrcore.inference.card import Card
from cxrcore.inference.predictor import Predictor
from portal.clinic.models import Release
from portal.experiments.bundles import local_folder

LOADED_MODELS = 4
_loading = threading.Lock()


class UnknownModel(CxrError):
    pass


class NoModel(CxrError):
    """Nothing can answer until a manager acts."""


class Served(NamedTuple):
    release_id: int
    predictor: Predictor


def serve(project_id: int, name: str = "") -> Served:
    """The model of this name, or the default one.

    Asked on every request, so that no process goes on serving a retired model. Building this
    query in the ORM would take ten times as long.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT m.name, r.id, r.created FROM clinic_publishedmodel m "
            "LEFT JOIN clinic_release r ON r.id = m.live_id "
            "WHERE m.project_id = %s AND (m.name = %s OR (%s AND m.is_default))",
            [project_id, name, not name],
        )
        found = cursor.fetchone()
    if name and not found:
        raise UnknownModel(f"No model is published as {name}.")
    if not found:
        raise NoModel("No model is published yet. A manager of the project can publish one.")
    if found[1] is None:
        raise NoModel(f"The model {found[0]} is retired. Name another, or ask a manager.")
    return load(*found[1:])


def load(release_id: int, created: datetime) -> Served:
    with _loading:  # or each of a burst of first requests would load a copy of its own
        return _load(release_id, created)


@lru_cache(LOADED_MODELS)
def _load(release_id: int, created: datetime) -> Served:
    # The time is part of the key because a restored database gives out the same ids again.
    release = Release.objects.select_related("bundle", "model").get(pk=release_id)
    try:
        return Served(release_id, Predictor(local_folder(release.bundle), card_of(release)))
    except CxrError as error:
        raise NoModel(f"The files of {release} are missing or damaged. Tell a manager.") from error


def card_of(release: Release) -> Card:
    published = {
        "name": release.model.name,
        "version": str(release.version),
        "thresholds": release.thresholds,
        "limits": release.limits,
    }
    return Card.model_validate(release.bundle.card | published)
