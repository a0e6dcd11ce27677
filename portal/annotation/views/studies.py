"""Pages about studies. A blinded member gets names and progress, and nothing else."""

from typing import Any

from django.db.models import Count, Prefetch, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.http import content_disposition_header

from portal.accounts.access import Need, SignedInRequest, project_view
from portal.accounts.models import Project
from portal.accounts.trail import record
from portal.annotation.forms import AssistForm, HandOverForm
from portal.annotation.marks import Marks
from portal.annotation.models import Case, Read, ReadingStudy, Revision, Worklist
from portal.annotation.services import results
from portal.annotation.services.room import may_adjudicate
from portal.annotation.services.worklists import with_progress
from portal.pages import paginate
from portal.viewer.embed import viewer_config


@project_view(Need.MEMBER)
def study_list(request: SignedInRequest, project: Project) -> HttpResponse:
    worklists = with_progress(Worklist.objects.filter(study__project=project))
    studies = project.reading_studies.select_related("dataset").annotate(
        images=Count("cases"),
        settled=Count("cases", filter=Q(cases__reference__isnull=False)),
        disputed=Count("cases", filter=Q(cases__state=Case.State.DISPUTED)),
    )
    rereads = project.datasets.annotate(waiting=Count("items__reread")).filter(waiting__gt=0)
    context = {
        "mine": worklists.filter(reader=request.user, closed=None),
        "studies": studies.order_by("-pk"),
        "rereads": rereads if request.membership.can_view else [],
    }
    return render(request, "annotation/list.html", context)


@project_view(Need.MEMBER)
def study_page(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    study = get_object_or_404(project.reading_studies, pk=pk)
    worklists = list(with_progress(study.worklists.all()))
    context = {
        "study": study,
        "worklists": worklists,
        "mine": next((one for one in worklists if one.reader == request.user), None),
        "reading": any(not one.closed for one in worklists),
        "hand_over": HandOverForm(study),
    }
    if request.membership.can_view:
        context |= _findings(request, study)
    return render(request, "annotation/study.html", context)


def _findings(request: SignedInRequest, study: ReadingStudy) -> dict[str, Any]:
    state = request.GET.get("state")
    cases = study.cases.filter(state=state) if state in Case.State else study.cases.all()
    reads = Read.objects.filter(done=True).exclude(worklist=None).select_related("worklist__reader")
    page = paginate(
        request, cases.select_related("item").prefetch_related(Prefetch("reads", reads))
    )
    labels, grades = results.label_and_grade_agreement(study)
    return {
        "counts": results.state_counts(study),
        "states": Case.State.choices,
        "state": state,
        "agreement": labels,
        "grade_agreement": grades,
        "may_adjudicate": may_adjudicate(request.membership, study),
        "assist": AssistForm(study.project),
        "page": page,
        "rows": [
            (case, [(read, results.summary(study, read.marks)) for read in case.reads.all()])
            for case in page
        ],
    }


@project_view(Need.VIEW)
def case_page(request: SignedInRequest, project: Project, pk: int, number: int) -> HttpResponse:
    study = get_object_or_404(project.reading_studies, pk=pk)
    case = get_object_or_404(study.cases, number=number)
    reads = case.reads.exclude(worklist=None).select_related("worklist__reader")
    revisions = Revision.objects.filter(read__case=case).select_related("author", "read")
    reference = Marks.model_validate(case.reference or {})
    context = {
        "study": study,
        "case": case,
        "reference": case.reference and results.summary(study, reference),
        "reads": [(read, results.summary(study, read.marks)) for read in reads],
        "revisions": [(one, results.summary(study, one.marks)) for one in revisions],
        "may_adjudicate": may_adjudicate(request.membership, study),
        "config": viewer_config(
            reverse("datasets:pixels", args=[project.slug, case.item.image.sha256]),
            truth=study.boxes_of(reference, "Reference"),
            readers=[box for read in reads if read.done for box in read.opinion(study).boxes],
            colours=study.colours,
        ),
    }
    return render(request, "annotation/case.html", context)


@project_view(Need.MANAGE)
def export(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    study = get_object_or_404(project.reading_studies, pk=pk)
    record(project, request.user, "exported the reads of", study)
    return HttpResponse(
        results.reads_table(study),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, f"reads-{pk}.csv")},
    )
