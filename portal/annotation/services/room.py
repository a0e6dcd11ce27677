"""What the reading room is told. This is all that a blind reader's browser ever learns."""

from typing import Any

from django.db.models import Q, QuerySet
from django.urls import reverse

from portal.accounts.models import Membership
from portal.annotation.marks import MarkedBox, Marks
from portal.annotation.models import Case, Read, ReadingStudy, Revision
from portal.annotation.services.results import summary
from portal.datasets.models import Item


def may_adjudicate(membership: Membership, study: ReadingStudy) -> bool:
    named = membership.can_read and study.adjudicator_id == membership.user_id
    return membership.can_view and (membership.can_manage or named)


def editable_reads(membership: Membership, study: ReadingStudy) -> QuerySet[Read]:
    mine = Q(worklist__reader=membership.user_id)
    allowed = mine | Q(worklist=None) if may_adjudicate(membership, study) else mine
    return Read.objects.filter(allowed, case__study=study)


def to_adjudicate(study: ReadingStudy, also: int = 0) -> QuerySet[Read]:
    """The adjudications of disputed images, and of image number `also` even if it was agreed."""
    wanted = Q(case__state__in=(Case.State.DISPUTED, Case.State.ADJUDICATED)) | Q(case__number=also)
    return Read.objects.filter(wanted, case__study=study, worklist=None).order_by("case")


def state_of(read: Read) -> dict[str, Any]:
    return {"token": read.token, "marks": read.marks.model_dump(mode="json"), "done": read.done}


def describe(read: Read, membership: Membership) -> dict[str, Any]:
    case, study = read.case, read.case.study
    adjudicating = read.worklist_id is None
    # Another study's blinding holds here too: the two may share images.
    open_book = membership.can_view and (adjudicating or not study.blind)
    return {
        **state_of(read),
        "name": case.item.name if open_book else "",
        "pixels": reverse(
            "datasets:pixels", args=[membership.project.slug, case.item.image.sha256]
        ),
        "proposals": [] if adjudicating else case.proposals,
        "others": _others(read) if open_book else [],
    }


def history(read: Read) -> list[dict[str, Any]]:
    revisions = read.revisions.select_related("author")
    return [describe_revision(revision, read.case.study) for revision in revisions]


def describe_revision(revision: Revision, study: ReadingStudy) -> dict[str, Any]:
    applied = revision.outcome == Revision.Outcome.SAVED
    return {
        "author": revision.author.get_username(),
        "time": revision.time,
        "summary": summary(study, revision.marks),
        "note": "" if applied else revision.get_outcome_display(),
        "marks": revision.content,
        "done": revision.done,
    }


def _others(read: Read) -> list[dict[str, Any]]:
    study, item = read.case.study, read.case.item
    finished = read.case.reads.filter(done=True).exclude(worklist=None).exclude(pk=read.pk)
    others = [
        (f"reader-{other.pk}", str(other), other.marks)
        for other in finished.select_related("worklist__reader")
    ]
    if read.worklist_id and (imported := _imported(item, study)).complete:
        others.append(("imported", "Imported", imported))
    return [
        {"id": key, "name": name, "summary": summary(study, marks), "marks": marks.model_dump()}
        for key, name, marks in others
    ]


def _imported(item: Item, study: ReadingStudy) -> Marks:
    """What the dataset says apart from any reader, as far as the study has its classes."""
    read = item.labelled_by == Item.LabelledBy.READERS
    given = item.before_reading if read and item.before_reading else item.labelling
    if given["labels"] == [study.name_of(study.no_finding)]:
        return Marks(finding="none")
    return Marks(
        boxes=tuple(
            MarkedBox(label=label, xyxy=box["xyxy"])
            for box in given["boxes"]
            if (label := study.class_called(box["label"]))
        ),
        labels=tuple(filter(None, map(study.class_called, given["labels"]))),
    )
