"""Pages that show datasets and their images. Each makes a fixed number of queries."""

from dataclasses import fields
from typing import Any

from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from cxrcore.colours import class_colours
from cxrcore.imaging import read_radiograph
from portal.accounts.access import Need, SignedInRequest, project_view
from portal.accounts.models import Project
from portal.datasets.models import Dataset, Item, boxes_from_json
from portal.datasets.services import browsing, counts, open_image
from portal.datasets.services.charts import class_charts
from portal.datasets.services.images import read_thumbnail
from portal.datasets.views.adding import unfinished_page
from portal.jobs.services import storable
from portal.pages import paginate
from portal.viewer.embed import viewer_config
from portal.viewer.pixels import pixels_response

PAGE_SIZE = 60
RELATED = 12


def ready_dataset(project: Project, pk: int) -> Dataset:
    return get_object_or_404(project.datasets.ready(), pk=pk)


def chosen_filter(request: SignedInRequest) -> browsing.Filter:
    names = (field.name for field in fields(browsing.Filter))
    return browsing.Filter(**{name: storable(request.GET.get(name, "")) for name in names})


@project_view(Need.VIEW)
def dataset_list(request: SignedInRequest, project: Project) -> HttpResponse:
    datasets = list(project.datasets.select_related("job").defer("report", "job__log"))
    summaries = counts.summaries(dataset for dataset in datasets if dataset.is_ready)
    colours = {pk: class_colours(summary.classes) for pk, summary in summaries.items()}
    rows = [(dataset, summaries.get(dataset.pk), colours.get(dataset.pk)) for dataset in datasets]
    return render(request, "datasets/list.html", {"rows": rows, "can_combine": len(summaries) > 1})


@project_view(Need.VIEW)
def detail(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    dataset = get_object_or_404(project.datasets, pk=pk)
    if not dataset.is_ready:
        return unfinished_page(request, dataset)
    summary, chosen = counts.summary(dataset), chosen_filter(request)
    # Ids first: skipping to a late page then walks an index, and joins nothing.
    page = paginate(request, chosen.apply(dataset, summary).values_list("pk", flat=True), PAGE_SIZE)
    pks = list(page)
    shown = dataset.items.select_related("image").defer("image__fingerprint").in_bulk(pks)
    context = {
        "dataset": dataset,
        "summary": summary,
        "patients": counts.count_patients(dataset),
        "colours": class_colours(summary.classes),
        "filter": chosen,
        "filtered": chosen != browsing.Filter(),
        "menus": browsing.menus(summary, chosen),
        "page": page,
        "items": [shown[pk] for pk in pks if pk in shown],
    }
    return render(request, "datasets/images.html", context)


@project_view(Need.VIEW)
def charts(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    dataset = ready_dataset(project, pk)
    found, colours = class_charts(dataset)
    context = {"dataset": dataset, "charts": found, "colours": colours}
    return render(request, "datasets/charts.html", context)


@project_view(Need.VIEW)
def report(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    dataset = ready_dataset(project, pk)
    reasons = dataset.skips.values("reason").annotate(count=Count("*")).order_by("-count", "reason")
    skips = dataset.skips.order_by("pk")
    if reason := storable(request.GET.get("reason", "")):
        skips = skips.filter(reason=reason)
    context = {
        "dataset": dataset,
        "report": dataset.report,
        "skipped": dataset.skips.count(),
        "reasons": reasons[:10],
        "reason": reason,
        "page": paginate(request, skips, 25),
    }
    return render(request, "datasets/report.html", context)


@project_view(Need.VIEW)
def item(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    found = Item.objects.select_related("dataset", "image").filter(dataset__project=project)
    shown = get_object_or_404(found, pk=pk)
    if not shown.dataset.is_ready:
        return redirect(shown.dataset)
    summary = counts.summary(shown.dataset)
    colours = class_colours([*summary.classes, *shown.labels])
    others = shown.dataset.items.exclude(pk=pk).select_related("image")
    copies = others.filter(duplicate_group=shown.duplicate_group) if shown.duplicate_group else None
    pixels_url = reverse("datasets:pixels", args=[project.slug, shown.image.sha256])
    previous, following = browsing.neighbours(shown, chosen_filter(request), summary)
    context: dict[str, Any] = {
        "dataset": shown.dataset,
        "item": shown,
        "summary": summary,
        "colours": colours,
        "config": viewer_config(pixels_url, truth=boxes_from_json(shown.boxes), colours=colours),
        "previous": previous,
        "next": following,
        "related": {
            "Copies of this picture": copies[:RELATED] if copies is not None else [],
            "The same patient": others.filter(patient=shown.patient)[:RELATED],
        },
    }
    return render(request, "datasets/item.html", context)


@project_view(Need.MEMBER)
def thumbnail(request: SignedInRequest, project: Project, sha256: str) -> HttpResponse:
    try:
        data = read_thumbnail(project.pk, sha256)
    except FileNotFoundError as error:
        raise Http404("There is no such image.") from error
    return HttpResponse(data, "image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


@project_view(Need.MEMBER)
def pixels(request: SignedInRequest, project: Project, sha256: str) -> HttpResponse:
    get_object_or_404(project.images.only("project"), sha256=sha256)
    return pixels_response(read_radiograph(open_image(project, sha256)))
