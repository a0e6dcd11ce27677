"""Making studies, and saving as the reading room does."""

import secrets

from django.urls import reverse

from portal.annotation.models import Read, ReadingStudy
from portal.annotation.services.studies import start_study

CLASSES = ["COVID-19", "Pneumonia"]


def start(dataset, readers, sample=None, **options):
    options = {"name": "Round one", "classes": CLASSES, "reads_per_image": len(readers), **options}
    study = ReadingStudy(project=dataset.project, dataset=dataset, **options)
    return start_study(study, dataset.items.all(), readers, readers[0], sample)


def url(name, study, *arguments):
    return reverse(f"annotation:{name}", args=[study.project.slug, study.pk, *arguments])


def read_of(study, user, number=1):
    """With no user, the adjudication."""
    return Read.objects.get(case__study=study, case__number=number, worklist__reader=user)


def box(*xyxy, label="COVID-19"):
    return {"label": label, "xyxy": xyxy or (10, 10, 50, 50)}


def save(client, read, *, done=True, token=None, parents=None, **marks):
    read.refresh_from_db()
    body = {
        "token": token or secrets.token_hex(16),
        "parents": [read.token] if parents is None else parents,
        "marks": marks,
        "done": done,
    }
    return client.post(url("read", read.case.study, read.pk), body, "application/json")
