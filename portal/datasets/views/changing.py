"""A manager's changes to a dataset, and its export."""

from django.contrib import messages
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from cxrcore.colours import class_colours
from cxrcore.datasets.export import FORMATS
from cxrcore.errors import CxrError
from portal.accounts.access import Need, SignedInRequest, project_view
from portal.accounts.models import Project
from portal.accounts.trail import record
from portal.datasets import forms
from portal.datasets.models import Export, Item
from portal.datasets.services import actions, counts, editing
from portal.datasets.views.browsing import chosen_filter, ready_dataset
from portal.pages import refusals_as_messages


def _images(count: int) -> str:
    return f"{count:,} image{'s' * (count != 1)}"


def _change(request: SignedInRequest, items: QuerySet[Item]) -> tuple[str, str]:
    """Carry out the form's action, and say what was done to what."""
    match request.POST.get("action"):
        case "exclude":
            return "excluded", _images(items.update(excluded=True))
        case "include":
            return "included", _images(items.update(excluded=False))
        case "restore":
            return "restored the imported labels of", _images(editing.restore_imported(items))
        case "relabel":
            label = editing.class_name(request.POST.get("label", ""))
            changed, boxed = editing.relabel(items, label)
            left_alone = (
                f"Left alone: {_images(boxed)} with boxes of another class. "
                "Rename that class, or redraw the boxes in a reading study."
            )
            if boxed and not changed:
                raise CxrError(left_alone)
            if boxed:
                messages.warning(request, left_alone)
            return "relabelled", f"{_images(changed)} as {label}"
    raise CxrError("Choose what to do with the images.")


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def edit(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    """Change the ticked images, or all that the filter in the query string lets through."""
    dataset = ready_dataset(project, pk)
    ticked = [
        int(text) for text in request.POST.getlist("items") if text.isdecimal() and len(text) < 19
    ]
    items = dataset.items.filter(pk__in=ticked)
    if "everything" in request.POST:
        items = chosen_filter(request).apply(dataset, counts.summary(dataset))
    with refusals_as_messages(request):
        verb, what = _change(request, items)
        record(project, request.user, verb, f"{what} in {dataset}")
        messages.success(request, f"{verb.capitalize()} {what}.")
    if "stay" in request.POST and ticked:
        return redirect(reverse("datasets:item", args=[project.slug, ticked[0]], query=request.GET))
    return redirect(reverse("datasets:detail", args=[project.slug, pk], query=request.GET))


@project_view(Need.MANAGE, Need.VIEW)
def classes(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    dataset = ready_dataset(project, pk)
    if request.method == "POST":
        with refusals_as_messages(request):
            names = editing.rename_classes(dataset, forms.class_names(request.POST))
            if changes := ", ".join(f"{old} to {new}" for old, new in names.items()):
                record(project, request.user, "renamed the classes", f"{changes} in {dataset}")
                messages.success(request, f"Renamed {changes}.")
        return redirect("datasets:classes", project.slug, pk)
    found = counts.class_counts(dataset)
    context = {
        "dataset": dataset,
        "classes": [(label, count, label) for label, count in found.items()],
        "largest": max(found.values(), default=1),
        "colours": class_colours(found),
    }
    return render(request, "datasets/classes.html", context)


@project_view(Need.MANAGE, Need.VIEW)
def export(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    dataset = ready_dataset(project, pk)
    form = forms.ExportForm(request.POST or None)
    if form.is_valid():
        actions.start_export(dataset, form.cleaned_data["format"], request.user)
        return redirect("datasets:export", project.slug, pk)
    exports = dataset.exports.select_related("job__project")[:10]
    context = {"dataset": dataset, "form": form, "exports": exports, "formats": FORMATS}
    return render(request, "datasets/export.html", context)


@project_view(Need.MANAGE, Need.VIEW)
def export_file(request: SignedInRequest, project: Project, pk: int) -> FileResponse:
    done = get_object_or_404(Export, pk=pk, dataset__project=project, size__isnull=False)
    record(project, request.user, "downloaded the export", done)
    name = f"{slugify(done.dataset.name, allow_unicode=True) or 'dataset'}-{done.format}.zip"
    return FileResponse(default_storage.open(done.key), as_attachment=True, filename=name)


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def rename(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    dataset, form = ready_dataset(project, pk), forms.NameForm(request.POST)
    with refusals_as_messages(request):
        actions.rename(dataset, form.valid_name(), request.user)
    return redirect(dataset)


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def delete(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    dataset = get_object_or_404(project.datasets, pk=pk)
    with refusals_as_messages(request):
        actions.delete(dataset, request.user)
        messages.success(request, f"Deleted {dataset}.")
        return redirect("datasets:list", project.slug)
    return redirect(dataset)
