"""What experiments and evaluations share: the dashboard, and the images behind it."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_POST

from cxrcore.colours import class_colours
from cxrcore.studies.pages import results_html
from portal.accounts.access import Need, SignedInRequest, project_view, require
from portal.accounts.models import Project
from portal.experiments.forms import CommentForm, GalleryForm
from portal.experiments.models import Comment, Evaluation, Experiment, Results
from portal.experiments.services import cases
from portal.experiments.services.downloads import results_download
from portal.experiments.stored import load_report
from portal.pages import paginate
from portal.viewer.embed import viewer_config

GALLERY_SIZE = 24


def frame(owner: Experiment | Evaluation, tab: str) -> dict[str, Any]:
    """What the heading and the tabs need."""
    kind = "experiment" if isinstance(owner, Experiment) else "evaluation"
    bundle = getattr(owner, "bundle", None)
    return {kind: owner, "owner": owner, "results": owner.results, "bundle": bundle, "tab": tab}


def dashboard_html(results: Results) -> str:
    def cell_url(truth: str, predicted: str) -> str:
        query = {"show": "all", "truth": truth, "predicted": predicted}
        return reverse("experiments:gallery", args=[results.project.slug, results.pk], query=query)

    return results_html(load_report(results), cell_url=cell_url)


def _get(project: Project, pk: int) -> Results:
    return get_object_or_404(Results.objects.select_related("project"), project=project, pk=pk)


def _filters(request: SignedInRequest) -> dict[str, str]:
    defaults = {"show": "errors", "truth": "", "predicted": ""}
    return {name: request.GET.get(name, default) for name, default in defaults.items()}


@project_view(Need.VIEW)
def gallery(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    results, filters = _get(project, pk), _filters(request)
    page = paginate(request, cases.find_rows(results, **filters), GALLERY_SIZE)
    shown = [cases.get_case(results, row) for row in page]
    images = project.images.filter(sha256__in=[case.sha256 for case in shown])
    context = {
        **frame(results.owner, "images"),
        "page": page,
        "cases": shown,
        "images": {image.sha256: image for image in images},
        "commented": set(results.comments.values_list("row", flat=True)),
        "colours": class_colours(results.summary["classes"]),
        "form": GalleryForm(results.summary["classes"], filters),
    }
    return render(request, "experiments/gallery.html", context)


@project_view(Need.VIEW)
def case(request: SignedInRequest, project: Project, pk: int, row: int) -> HttpResponse:
    results = _get(project, pk)
    case = cases.get_case(results, row)
    form = CommentForm(request.POST if request.method == "POST" else None)
    if form.is_bound:
        require(request.membership, Need.READ)
        if form.is_valid():
            cases.add_comment(results, case, request.user, form.cleaned_data["text"])
            return redirect(request.get_full_path())

    rows = cases.find_rows(results, **_filters(request))
    at = rows.index(row) if row in rows else None
    colours = class_colours(results.summary["classes"])
    context = {
        **frame(results.owner, "images"),
        "case": case,
        "colours": colours,
        "config": viewer_config(
            reverse("datasets:pixels", args=[project.slug, case.sha256]),
            truth=case.true_boxes,
            model=case.boxes,
            colours=colours,
            heat_map_url=reverse("experiments:heat-map", args=[project.slug, pk, row]),
        ),
        "item": cases.item_of(results, case),
        "comments": results.comments.filter(row=row).select_related("user"),
        "form": form,
        "before": [] if at is None else rows[:at][-1:],
        "after": [] if at is None else rows[at + 1 :][:1],
    }
    return render(request, "experiments/case.html", context)


@project_view(Need.VIEW)
@cache_control(private=True, max_age=3600)
def heat_map(request: SignedInRequest, project: Project, pk: int, row: int) -> HttpResponse:
    results = _get(project, pk)
    return HttpResponse(
        cases.explain(results, cases.get_case(results, row)), content_type="image/png"
    )


@project_view(Need.READ, Need.VIEW)
@require_POST
def delete_comment(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    comment = get_object_or_404(Comment, results__project=project, pk=pk)
    if comment.user != request.user:
        require(request.membership, Need.MANAGE)
    comment.delete()
    return redirect("experiments:case", project.slug, comment.results_id, comment.row)


@project_view(Need.VIEW)
def download(request: SignedInRequest, project: Project, pk: int, name: str) -> HttpResponseBase:
    return results_download(_get(project, pk), name, request.user)
