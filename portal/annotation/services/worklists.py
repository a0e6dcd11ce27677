"""A reader's share of a study: its order, its progress and its end."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from cxrcore.errors import CxrError
from portal.accounts.trail import record
from portal.annotation.models import Case, Read, ReadingStudy, Worklist
from portal.annotation.services.blinding import update_blinding
from portal.annotation.services.consensus import settle


def with_progress(worklists: QuerySet[Worklist]) -> QuerySet[Worklist]:
    return (
        worklists.select_related("reader", "study")
        .annotate(total=Count("reads"), finished=Count("reads", filter=Q(reads__done=True)))
        .order_by("-study", "reader__username")
    )


def in_order(worklist: Worklist) -> QuerySet[Read]:
    first = ["-case__uncertainty"] if worklist.study.uncertain_first else []
    return worklist.reads.order_by(*first, "case")


@transaction.atomic
def sign_off(worklist: Worklist) -> None:
    """The reader's own last word. From here on they may see what others made of the images."""
    worklist = Worklist.objects.select_for_update().get(pk=worklist.pk)
    if left := worklist.reads.filter(done=False).count():
        raise CxrError(f"Finish your worklist before you sign off: {left} still to read.")
    _close(worklist)
    update_blinding(worklist.study.project_id)
    record(worklist.study.project, worklist.reader, "signed off their reads in", worklist.study)


@transaction.atomic
def end_reading(study: ReadingStudy, user: User) -> None:
    """Close every worklist. An image that has only some of its reads goes to adjudication."""
    for worklist in study.worklists.select_for_update().filter(closed=None):
        _close(worklist)
    _settle_partly_read(study)
    update_blinding(study.project_id)
    record(study.project, user, "ended the reading in", study)


@transaction.atomic
def hand_over(worklist: Worklist, successor: User, user: User) -> int:
    """Close a worklist, and give another reader those of its unfinished images that they lack."""
    study = worklist.study
    locked = {one.reader_id: one for one in study.worklists.select_for_update()}
    if locked[worklist.reader_id].closed:
        raise CxrError(f"The worklist of {worklist} is already closed.")
    taker = locked.get(successor.pk) or study.worklists.create(reader=successor)
    if taker.closed:
        raise CxrError(f"{successor} has signed off and may have seen the other reads.")
    unfinished = worklist.reads.filter(done=False).exclude(case__reads__worklist=taker)
    reads = [Read(case_id=pk, worklist=taker) for pk in unfinished.values_list("case", flat=True)]
    if not reads:
        raise CxrError(f"{worklist} has no unfinished image that {successor} does not have too.")
    Read.objects.bulk_create(reads, batch_size=500)
    _close(worklist)
    _settle_partly_read(study)
    update_blinding(study.project_id)
    record(study.project, user, f"handed {len(reads)} reads over", f"from {worklist} to {taker}")
    return len(reads)


def _close(worklist: Worklist) -> None:
    worklist.closed = worklist.closed or timezone.now()
    worklist.save(update_fields=["closed"])


def _settle_partly_read(study: ReadingStudy) -> None:
    begun = Read.objects.filter(case__study=study, done=True).values("case")
    for case in study.cases.select_for_update().filter(state=Case.State.READING, pk__in=begun):
        settle(case)
