"""The reading room's page, and the JSON that its scripts exchange with the server."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from cxrcore.errors import CxrError
from portal.accounts.access import Need, SignedInRequest, project_view
from portal.accounts.models import Project
from portal.annotation.marks import GRADES, MAX_COMMENT, Save
from portal.annotation.models import Read, ReadingStudy, Revision, Worklist
from portal.annotation.services import room, worklists
from portal.annotation.services.results import summary
from portal.annotation.services.saving import save_read
from portal.pages import refusals_as_messages

GRADE_KEYS = "QWER"


@project_view(Need.READ)
def read(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    worklist = _own_worklist(request, project, pk)
    return _room(request, worklist.study, worklists.in_order(worklist), worklist)


@project_view(Need.READ, Need.VIEW)
def adjudicate(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    study = get_object_or_404(project.reading_studies, pk=pk)
    if not room.may_adjudicate(request.membership, study):
        raise PermissionDenied("Only a manager or the study's adjudicator can do that.")
    reads = room.to_adjudicate(study, also=_asked_image(request))
    if not reads.exists():
        messages.info(request, "There is nothing to adjudicate.")
        return redirect(study)
    return _room(request, study, reads, None)


@project_view(Need.READ)
@require_POST
def sign_off(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    worklist = _own_worklist(request, project, pk)
    with refusals_as_messages(request):
        worklists.sign_off(worklist)
        messages.success(request, "Your reads are signed off.")
    return redirect(worklist.study)


@project_view(Need.READ)
def one_read(request: SignedInRequest, project: Project, pk: int, read_id: int) -> HttpResponse:
    read = _editable_read(request, project, pk, read_id)
    if request.method != "POST":
        return JsonResponse(room.describe(read, request.membership))
    try:
        revision = save_read(read, Save.model_validate_json(request.body), request.user)
    except ValidationError as error:
        reason = f"This edit cannot be saved: {error.errors()[0]['msg']}."
        return _turned_down(read, 400, outcome="invalid", reason=reason)
    except CxrError as error:
        return _turned_down(read, 400, outcome="invalid", reason=str(error))
    if revision.outcome == Revision.Outcome.SAVED:
        return JsonResponse({"outcome": revision.outcome})
    if revision.outcome == Revision.Outcome.CLOSED:
        reason = "Your worklist is closed. The edit is kept as a revision, but does not count."
        return _turned_down(read, 409, outcome=revision.outcome, reason=reason)
    yours = summary(read.case.study, revision.marks)
    return _turned_down(read, 409, outcome=revision.outcome, yours=yours)


@project_view(Need.READ)
def revisions(request: SignedInRequest, project: Project, pk: int, read_id: int) -> HttpResponse:
    return JsonResponse(room.history(_editable_read(request, project, pk, read_id)), safe=False)


def _own_worklist(request: SignedInRequest, project: Project, pk: int) -> Worklist:
    return get_object_or_404(Worklist, study__project=project, study=pk, reader=request.user)


def _editable_read(request: SignedInRequest, project: Project, pk: int, read_id: int) -> Read:
    study = get_object_or_404(project.reading_studies, pk=pk)
    reads = room.editable_reads(request.membership, study)
    return get_object_or_404(reads.select_related("case__study", "case__item__image"), pk=read_id)


def _asked_image(request: SignedInRequest) -> int:
    number = request.GET.get("image", "")
    return int(number) if number.isdecimal() and len(number) < 10 else 0


def _turned_down(read: Read, status: int, **answer: Any) -> JsonResponse:
    theirs = room.state_of(read)
    if in_force := read.revisions.filter(token=read.token).first():
        theirs |= room.describe_revision(in_force, read.case.study) | {"done": read.done}
    return JsonResponse({"image": str(read.case), "theirs": theirs, **answer}, status=status)


def _room(
    request: SignedInRequest, study: ReadingStudy, reads: QuerySet[Read], worklist: Worklist | None
) -> HttpResponse:
    config = {
        "reads": list(reads.values_list("pk", "case__number", "done")),
        "start": _asked_image(request),
        "closed": bool(worklist and worklist.closed),
        "classes": study.classes,
        "names": [study.name_of(label) for label in study.classes],
        "colours": study.colours,
        "grades": [
            (grade, key, GRADES[grade]) for grade, key in zip(GRADES, GRADE_KEYS, strict=True)
        ],
        "most_others": study.worklists.count(),
        "reads_url": f"{study.get_absolute_url()}reads/",
        "csrf_cookie": settings.CSRF_COOKIE_NAME,
        # The time tells apart two installations that have used one address and the same ids.
        "storage": f"draft:{request.user.pk}:{study.created.timestamp()}:{bool(worklist)}:",
    }
    context = {"study": study, "worklist": worklist, "config": config, "max_comment": MAX_COMMENT}
    return render(request, "annotation/room.html", context)
