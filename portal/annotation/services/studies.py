"""Starting and deleting reading studies, and keeping them in step with their datasets."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from cxrcore.datasets import is_no_finding
from cxrcore.errors import CxrError
from portal.accounts.models import Project, Role
from portal.accounts.trail import record
from portal.annotation.marks import GRADES
from portal.annotation.models import Case, Read, ReadingStudy, Reread, Worklist
from portal.annotation.services.blinding import update_blinding
from portal.datasets.models import Dataset, Item
from portal.datasets.services import class_counts

BATCH = 500


def possible_readers(project: Project) -> QuerySet[User]:
    roles = (Role.READER, Role.MANAGER)
    readers = User.objects.filter(memberships__project=project, memberships__role__in=roles)
    return readers.filter(is_active=True).order_by("username")


@transaction.atomic
def start_study(
    study: ReadingStudy,
    items: QuerySet[Item],
    readers: Sequence[User],
    user: User,
    sample: int | None = None,
) -> ReadingStudy:
    """Save the study, and deal its images (or a random `sample` of them) evenly to the readers."""
    if len(readers) < study.reads_per_image:
        raise CxrError(
            f"Choose at least {study.reads_per_image} readers, or fewer reads per image."
        )
    item_ids = list(items.values_list("pk", flat=True))
    if not item_ids:
        raise CxrError("No image of the dataset fits that choice.")
    # Datasets come sorted by class, so their own order would give the labels away.
    random.shuffle(item_ids)

    study.no_finding = next(filter(is_no_finding, class_counts(study.dataset)), study.no_finding)
    study.save()
    worklists = Worklist.objects.bulk_create(Worklist(study=study, reader=one) for one in readers)
    cases = Case.objects.bulk_create(
        (Case(study=study, item_id=pk, number=n) for n, pk in enumerate(item_ids[:sample], 1)),
        BATCH,
    )
    load: Counter[Worklist] = Counter()
    reads = []
    for case in cases:
        # Ties fall at random, so that every pair of readers comes to share images.
        idlest = sorted(worklists, key=lambda worklist: (load[worklist], random.random()))
        chosen = [one for one in worklists if one in idlest[: study.reads_per_image]]
        load.update(chosen)
        reads += [Read(case=case, worklist=one) for one in chosen]
    Read.objects.bulk_create(reads, BATCH)
    study.worklists.filter(reads=None).delete()

    Reread.objects.filter(item__cases__study=study).delete()
    update_blinding(study.project_id)
    record(study.project, user, "started the reading study", study)
    return study


@transaction.atomic
def delete_study(study: ReadingStudy, user: User) -> None:
    """The labels that it settled stay in the dataset."""
    if study.worklists.filter(closed=None, reads__revisions__isnull=False).exists():
        raise CxrError("Readers are at work on this study. End the reading before you delete it.")
    record(study.project, user, "deleted the reading study", study)
    # No reader is left to withdraw those labels, so a later study must fall back on them.
    settled = Case.objects.filter(item__dataset=study.dataset, reference__isnull=False)
    items = Item.objects.filter(cases__in=settled.filter(study=study))
    items.exclude(cases__in=settled.exclude(study=study)).update(before_reading=None)
    study.delete()
    update_blinding(study.project_id)


def follow_renaming(dataset: Dataset, names: Mapping[str, str], **_: Any) -> None:
    for study in dataset.reading_studies.all():
        for label in {*study.classes, study.no_finding, *GRADES.values()}:
            if new_name := names.get(study.name_of(label)):
                study.renamed[label] = new_name
        study.save(update_fields=["renamed"])


def request_reread(item: Item, user: User, note: str = "") -> None:
    """It waits for a manager's next study: a worklist would blind its reader without warning."""
    Reread.objects.get_or_create(item=item)
    record(item.dataset.project, user, "asked for another read of", f"{item} {note}".strip())
