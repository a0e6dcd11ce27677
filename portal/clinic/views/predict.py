import time
from base64 import b64encode
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cxrcore.colours import class_colours
from cxrcore.datasets.files import is_zip
from cxrcore.errors import CxrError
from cxrcore.imaging import MAX_BYTES, ImageError, read_radiograph
from cxrcore.inference.overlay import preview_jpeg
from portal.accounts import trail
from portal.accounts.access import Need, SignedInRequest, project_view, require
from portal.accounts.models import Project
from portal.clinic.downloads import csv_response, report_response
from portal.clinic.models import Batch, Channel
from portal.clinic.services import batches, serving, worklist
from portal.clinic.services.calls import Caller
from portal.pages import paginate, refusals_as_messages


@project_view(Need.VIEW)
def predict(request: SignedInRequest, project: Project) -> HttpResponse:
    context: dict[str, Any] = {"chosen": request.POST.get("model", "")}
    if request.method == "POST":
        require(request.membership, Need.READ)
        caller = Caller(project.pk, None, request.user.get_username(), Channel.PAGE)
        files = request.FILES.getlist("images")
        with refusals_as_messages(request):
            if not files:
                raise CxrError("Choose some images, or a zip.")
            if len(files) > 1 or is_zip(Path(files[0].name or "")):
                return redirect(batches.submit(caller, files, context["chosen"], request.user))
            context |= _answer(caller, files[0], context["chosen"])
    context |= {
        "models": project.published_models.exclude(live=None).select_related("live"),
        "page": paginate(request, batches.with_details(project.batches.all()), 20),
        "most_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
        "most_bytes": settings.MAX_REQUEST_BYTES,
    }
    return render(request, "clinic/predict.html", context)


def _answer(caller: Caller, file: UploadedFile, model: str) -> dict[str, Any]:
    """The picture goes inside the page, since the image is not kept."""
    started, served = time.monotonic(), serving.serve(caller.project_id, model)
    data = file.read(MAX_BYTES + 1)
    try:
        radiograph = read_radiograph(data)
    except ImageError:
        radiograph = None  # the predictor words the reason
    result = served.predictor.predict(radiograph or data, file.name or "")
    caller.record(served, result, data, started)
    picture = preview_jpeg(radiograph, result) if radiograph else b""
    return {
        "result": result,
        "picture": b64encode(picture).decode(),
        "colours": class_colours(result.probabilities),
        "ranked": sorted(result.probabilities.items(), key=lambda item: -item[1]),
    }


@project_view(Need.VIEW)
def batch(request: SignedInRequest, project: Project, pk: UUID) -> HttpResponse:
    found = get_object_or_404(batches.with_details(project.batches.all()), pk=pk)
    context = {"batch": found, "page": paginate(request, found.rows.all(), 100)}
    return render(request, "clinic/batch.html", context | worklist.summary(found))


@project_view(Need.VIEW)
def batch_csv(request: SignedInRequest, project: Project, pk: UUID) -> HttpResponse:
    return csv_response(_exported(request, project, pk))


@project_view(Need.VIEW)
def batch_report(request: SignedInRequest, project: Project, pk: UUID) -> HttpResponse:
    return report_response(_exported(request, project, pk))


def _exported(request: SignedInRequest, project: Project, pk: UUID) -> Batch:
    found = get_object_or_404(project.batches, pk=pk, job__state="done")
    trail.record(project, request.user, "exported", str(found).lower())
    return found


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def delete_batch(request: SignedInRequest, project: Project, pk: UUID) -> HttpResponse:
    batches.delete(get_object_or_404(project.batches, pk=pk), request.user)
    return redirect("clinic:predict", project.slug)
