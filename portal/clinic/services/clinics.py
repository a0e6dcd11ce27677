"""Clinics, their keys, and the images that they have agreed to leave."""

import tempfile
import zipfile
from pathlib import PurePosixPath
from typing import IO, Any

from django.db import transaction
from django.utils import timezone

from cxrcore.errors import CxrError
from portal import storage
from portal.accounts import trail
from portal.accounts.models import Project
from portal.accounts.tokens import digest, new_secret
from portal.clinic.models import Clinic, Key


@transaction.atomic
def add_clinic(project: Project, name: str, user: Any = None) -> Clinic:
    """The clinic of this name, which is created if it is new."""
    name = " ".join(name.split())
    if not 0 < len(name) <= 100:
        raise CxrError("A clinic needs a name of up to 100 characters.")
    clinic, created = Clinic.objects.get_or_create(project=project, name=name)
    if created:
        trail.record(project, user, "added the clinic", clinic)
    return clinic


@transaction.atomic
def issue_key(clinic: Clinic, user: Any = None) -> str:
    """The secret, which nobody can see again."""
    secret = new_secret("cxrc")
    key = clinic.keys.create(digest=digest(secret), ending=secret[-4:])
    trail.record(clinic.project, user, "issued the key", f"{key} of {clinic}")
    return secret


@transaction.atomic
def revoke_key(key: Key, user: Any = None) -> None:
    if Key.objects.filter(pk=key.pk, revoked=None).update(revoked=timezone.now()):
        trail.record(key.clinic.project, user, "revoked the key", f"{key} of {key.clinic}")


def clinic_of(secret: str) -> Clinic | None:
    """Asked on every request. Building this query in the ORM would take ten times as long."""
    query = (
        "SELECT c.id, project_id, requests_per_minute, keep_images, suspended "
        "FROM clinic_clinic c JOIN clinic_key k ON k.clinic_id = c.id "
        "WHERE k.digest = %s AND k.revoked IS NULL"
    )
    return next(iter(Clinic.objects.raw(query, [digest(secret)])), None)


def zip_kept_images(clinic: Clinic, user: Any = None) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    with zipfile.ZipFile(file, "w") as archive:
        for key in storage.keys(clinic.kept_prefix):
            archive.writestr(PurePosixPath(key).name, storage.StoredFile(key).read_bytes())
    file.seek(0)
    trail.record(clinic.project, user, "exported the images kept for", clinic)
    return file


def delete_kept_images(clinic: Clinic, user: Any = None) -> None:
    storage.delete_folder(clinic.kept_prefix)
    trail.record(clinic.project, user, "deleted the images kept for", clinic)
