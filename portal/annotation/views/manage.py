"""What managers do to studies."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cxrcore.errors import CxrError
from portal.accounts.access import Need, SignedInRequest, project_view
from portal.accounts.models import Project, Role
from portal.annotation.forms import AssistForm, HandOverForm, RereadForm, StudyForm
from portal.annotation.models import ReadingStudy
from portal.annotation.services import studies, worklists
from portal.annotation.services.assistance import assist
from portal.datasets.models import Item
from portal.pages import refusals_as_errors, refusals_as_messages


@project_view(Need.MANAGE)
def create(request: SignedInRequest, project: Project) -> HttpResponse:
    datasets = {str(dataset.pk): dataset for dataset in project.datasets.ready()}
    if not datasets:
        return render(request, "annotation/create.html")
    asked = request.GET.get("dataset") or next(iter(datasets))
    if asked not in datasets:
        raise CxrError("That dataset is gone, or is still being imported.")
    study = ReadingStudy(project=project, dataset=datasets[asked])
    form = StudyForm(
        request.POST or None, instance=study, initial={"images": request.GET.get("images")}
    )
    assistance = AssistForm(project, request.POST or None)
    if form.is_valid() and assistance.is_valid():
        with refusals_as_errors(form):
            _start(request, form, assistance)
            return redirect(study)
    context = {"datasets": datasets.values(), "study": study, "form": form, "assist": assistance}
    return render(request, "annotation/create.html", context)


@transaction.atomic
def _start(request: SignedInRequest, form: StudyForm, assistance: AssistForm) -> None:
    readers, sample = form.cleaned_data["readers"], form.cleaned_data["sample"]
    study = studies.start_study(form.instance, form.items(), readers, request.user, sample)
    if assistance.cleaned_data["detector"]:
        assist(study, request.user, **assistance.cleaned_data)


@project_view(Need.MANAGE)
@require_POST
def add_assistant(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    study = _managed_study(request, pk)
    form = AssistForm(project, request.POST)
    with refusals_as_messages(request):
        if not (form.is_valid() and form.cleaned_data["detector"]):
            raise CxrError("Choose a detector.")
        assist(study, request.user, **form.cleaned_data)
    return redirect(study)


@project_view(Need.READ)
@require_POST
def hand_over(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    study = _managed_study(request, pk)
    form = HandOverForm(study, request.POST)
    with refusals_as_messages(request):
        if not form.is_valid():
            raise CxrError("Choose an open worklist, and a reader to take it over.")
        worklists.hand_over(user=request.user, **form.cleaned_data)
        messages.success(request, "The unfinished images were handed over.")
    return redirect(study)


@project_view(Need.READ)
@require_POST
def end(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    study = _managed_study(request, pk)
    worklists.end_reading(study, request.user)
    return redirect(study)


@project_view(Need.READ)
@require_POST
def delete(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    study = _managed_study(request, pk)
    with refusals_as_messages(request):
        studies.delete_study(study, request.user)
    return redirect("annotation:list", project.slug)


@project_view(Need.READ, Need.VIEW)
@require_POST
def reread(request: SignedInRequest, project: Project) -> HttpResponse:
    form = RereadForm(request.POST)
    if not form.is_valid():
        raise CxrError("Name the image to read again, with a note of at most 2,000 characters.")
    item = get_object_or_404(Item, dataset__project=project, pk=form.cleaned_data["item"])
    studies.request_reread(item, request.user, form.cleaned_data["note"])
    if request.htmx:
        return HttpResponse('<span class="badge good">Sent to be read again</span>')
    messages.success(request, "Sent to be read again. It waits under Annotation for a new study.")
    return redirect(item)


def _managed_study(request: SignedInRequest, pk: int) -> ReadingStudy:
    """Need.MANAGE would leave a blinded manager unable to stop a study started by mistake."""
    if request.membership.role != Role.MANAGER:
        raise PermissionDenied("Only this project's managers can do that.")
    return get_object_or_404(request.membership.project.reading_studies, pk=pk)
