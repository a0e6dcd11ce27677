"""Autosave. A save may arrive twice, late, or from a tab that is out of date."""

from django.contrib.auth.models import User
from django.db import transaction

from cxrcore.errors import CxrError
from portal.annotation.marks import Marks, Save
from portal.annotation.models import Case, Read, Revision, Worklist
from portal.annotation.services.consensus import settle

Outcome = Revision.Outcome


def save_read(read: Read, save: Save, author: User) -> Revision:
    """Keep the save as a revision, and put it in force unless that would overwrite unseen work."""
    _check_fits(save.marks, read.case)
    with transaction.atomic():
        worklist = Worklist.objects.select_for_update().filter(pk=read.worklist_id or 0).first()
        # Two readers who finish a case at once must not each find the other unfinished.
        case = Case.objects.select_for_update().get(pk=read.case_id)
        case.study = read.case.study
        read.refresh_from_db(fields=["content", "done", "token"])
        if repeated := read.revisions.filter(token=save.token).first():
            return repeated

        if worklist and worklist.closed:
            outcome = Outcome.CLOSED
        else:
            outcome = Outcome.SAVED if read.token in save.parents else Outcome.CONFLICT
        content = save.marks.model_dump(mode="json")
        if outcome == Outcome.SAVED:
            counted = read.done or save.done
            if worklist and _differs(read, save):
                # The adjudicator weighed another read than this one.
                case.reads.filter(worklist=None).update(done=False)
            read.content, read.done, read.token = content, save.done, save.token
            read.save(update_fields=["content", "done", "token"])
            if counted:
                settle(case)
        return read.revisions.create(
            token=save.token, content=content, done=save.done, outcome=outcome, author=author
        )


def _differs(read: Read, save: Save) -> bool:
    remarks = {"comment", "rejected"}
    before, after = (marks.model_dump(exclude=remarks) for marks in (read.marks, save.marks))
    return before != after or read.done != save.done


def _check_fits(marks: Marks, case: Case) -> None:
    if unknown := marks.classes - set(case.study.classes):
        raise CxrError(f"This study has no class {min(unknown)!r}.")
    image = case.item.image
    for x0, y0, x1, y1 in (box.xyxy for box in marks.boxes):
        if not (0 <= x0 < x1 <= image.width and 0 <= y0 < y1 <= image.height):
            raise CxrError("A box must have an area and lie inside the image.")
