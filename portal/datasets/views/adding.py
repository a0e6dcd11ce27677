"""From files to a dataset: upload, server folder, public download, and the preview between."""

import json
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from cxrcore.colours import class_colours
from cxrcore.datasets.download import CATALOGUE
from cxrcore.errors import CxrError
from portal.accounts.access import Need, SignedInRequest, project_view
from portal.accounts.models import Project
from portal.datasets import forms
from portal.datasets.models import Dataset, Intake
from portal.datasets.services import actions, uploads
from portal.datasets.services.editing import class_name
from portal.jobs.services import storable
from portal.pages import refusals_as_errors, refusals_as_messages

SUGGESTIONS = 200


def _body(request: SignedInRequest, limit: int) -> bytes:
    if len(body := request.read(limit + 1)) > limit:
        raise CxrError(f"The request is larger than the limit of {limit >> 20} MB.")
    return body


def _open_upload(project: Project, pk: int) -> Intake:
    intakes = Intake.objects.select_related("dataset").defer("manifest", "preview")
    return get_object_or_404(
        intakes, dataset=pk, dataset__project=project, dataset__state=Dataset.State.DRAFT
    )


@project_view(Need.MANAGE, Need.VIEW)
def upload(request: SignedInRequest, project: Project) -> HttpResponse:
    if request.method != "POST":
        context = {"form": forms.NameForm(), "limit": settings.MAX_UPLOAD_BYTES}
        return render(request, "datasets/upload.html", context)
    try:
        sent = json.loads(_body(request, uploads.MAX_MANIFEST_BYTES))
        form, manifest = forms.NameForm({"name": sent["name"]}), sent["files"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise CxrError("An upload starts with a name and a list of files, as JSON.") from error
    intake = actions.open_upload(project, form.valid_name(), manifest, request.user)
    return JsonResponse(
        {
            "url": reverse("datasets:upload-end", args=[project.slug, intake.dataset_id]),
            "part_bytes": uploads.PART_BYTES,
            "missing": uploads.missing_parts(intake),
            "next": intake.dataset.get_absolute_url(),
        }
    )


@project_view(Need.MANAGE, Need.VIEW)
@require_http_methods(["PUT"])
def upload_part(request: SignedInRequest, project: Project, pk: int, number: int) -> HttpResponse:
    intake = _open_upload(project, pk)
    if intake.dataset.job_id:
        raise CxrError("This upload is already complete.")
    uploads.store_part(intake, number, _body(request, uploads.PART_BYTES))
    return HttpResponse(status=204)


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def upload_end(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    actions.close_upload(_open_upload(project, pk), request.user)
    return HttpResponse(status=204)


@project_view(Need.MANAGE, Need.VIEW)
def server_folder(request: SignedInRequest, project: Project) -> HttpResponse:
    form = forms.ServerPathForm(request.POST or None)
    if form.is_valid():
        name, path = form.cleaned_data["name"], form.cleaned_data["path"]
        with refusals_as_errors(form):
            return redirect(actions.open_server_path(project, name, path, request.user))
    found: list[str] = []
    for root in settings.SERVER_FOLDERS:
        with suppress(OSError):
            found += sorted(storable(str(path)) for path in root.glob("[!.]*"))
    context = {"form": form, "roots": settings.SERVER_FOLDERS, "found": found[:SUGGESTIONS]}
    return render(request, "datasets/server_folder.html", context)


@project_view(Need.MANAGE, Need.VIEW)
def public_set(request: SignedInRequest, project: Project) -> HttpResponse:
    form = forms.DownloadForm(request.POST or None)
    if form.is_valid():
        name, chosen = form.cleaned_data["name"], form.cleaned_data["public_set"]
        with refusals_as_errors(form):
            return redirect(actions.start_download(project, name, chosen, request.user))
    return render(request, "datasets/public_set.html", {"form": form, "catalogue": CATALOGUE})


@project_view(Need.MANAGE, Need.VIEW)
def combine(request: SignedInRequest, project: Project) -> HttpResponse:
    form = forms.CombineForm(project, request.POST or None)
    if form.is_valid():
        name, parts = form.cleaned_data["name"], form.cleaned_data["parts"]
        with refusals_as_errors(form):
            return redirect(actions.start_combining(project, name, parts, request.user))
    return render(request, "datasets/combine.html", {"form": form})


def unfinished_page(request: SignedInRequest, dataset: Dataset) -> HttpResponse:
    """The preview if it awaits a decision, else the job's progress."""
    intake = Intake.objects.defer("manifest").filter(dataset=dataset).first()
    if not (intake and intake.preview) or (dataset.job and dataset.job.active):
        return render(request, "datasets/unfinished.html", {"dataset": dataset})
    names, counts = intake.options.get("classes", {}), dict(intake.preview["classes"])
    context: dict[str, Any] = {
        "dataset": dataset,
        "preview": intake.preview,
        "form": forms.PreviewForm(intake, None),
        "classes": [(label, count, names.get(label, label)) for label, count in counts.items()],
        "largest": max(counts.values(), default=1),
        "colours": class_colours(counts),
    }
    return render(request, "datasets/preview.html", context)


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def decide(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    dataset = get_object_or_404(project.datasets, pk=pk)
    intake = Intake.objects.defer("manifest").filter(dataset=dataset).first()
    if not (intake and intake.preview):
        return redirect(dataset)  # a second click, or a second tab
    with refusals_as_messages(request):
        form = forms.PreviewForm(intake, request.POST)
        if not form.is_valid():
            raise CxrError("Choose each column from the table's own headers.")
        names = forms.class_names(request.POST).items()
        options = form.options({old: new.strip() and class_name(new) for old, new in names})
        if form.has_changed():
            actions.preview_again(dataset, options, request.user)
            if "import" in request.POST:
                messages.info(request, "That changes what is read. Check it, then import.")
        elif intake.preview["problem"]:
            raise CxrError(intake.preview["problem"])
        elif "import" in request.POST:
            actions.start_import(dataset, options, request.user)
    return redirect(dataset)
