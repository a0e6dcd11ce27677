from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cxrcore.colours import class_colours
from portal.accounts.access import Need, SignedInRequest, project_view
from portal.accounts.models import Project
from portal.clinic.forms import PublishForm
from portal.clinic.models import Release
from portal.clinic.services import publishing, release_gate
from portal.pages import refusals_as_errors


@project_view(Need.VIEW)
def models(request: SignedInRequest, project: Project) -> HttpResponse:
    releases = Release.objects.select_related("bundle__experiment", "user")
    context = {
        "models": project.published_models.prefetch_related(Prefetch("releases", releases)),
        "unpublished": project.bundles.filter(releases=None).select_related("experiment")[:10],
    }
    return render(request, "clinic/models.html", context)


@project_view(Need.MANAGE, Need.VIEW)
def publish(request: SignedInRequest, project: Project, bundle: int) -> HttpResponse:
    found = get_object_or_404(project.bundles, pk=bundle)
    review, validation = release_gate.review(found), publishing.validation_of(found)
    form = PublishForm(
        request.POST or None,
        classes=validation.classes,
        needs_reason=review.needs_reason,
        initial={"name": publishing.usual_name(project)},
    )
    thresholds: dict[str, float] = {}
    if form.is_bound:
        valid = form.is_valid()
        with refusals_as_errors(form):
            thresholds = validation.thresholds(form.sensitivities())
            if valid and not request.htmx:  # htmx only asks what the targets would give
                release = publishing.publish(
                    found,
                    form.cleaned_data["name"],
                    sensitivities=form.sensitivities(),
                    reason=form.cleaned_data.get("reason", ""),
                    user=request.user,
                )
                messages.success(request, f"Published {release}. It answers from now on.")
                return redirect("clinic:models", project.slug)
    colours = class_colours(validation.classes)
    points = [
        (point, colours[point.name], form[form.targets[point.name]])
        for point in validation.operating_points(thresholds)
    ]
    context = {"bundle": found, "review": review, "form": form, "points": points}
    return render(request, "clinic/publish.html", context)


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def roll_back(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    release = get_object_or_404(Release, pk=pk, model__project=project)
    publishing.roll_back(release, request.user)
    messages.success(request, f"{release} answers from now on.")
    return redirect("clinic:models", project.slug)


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def retire(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    publishing.retire(get_object_or_404(project.published_models, pk=pk), request.user)
    return redirect("clinic:models", project.slug)


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def make_default(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    model = get_object_or_404(project.published_models, pk=pk, live__isnull=False)
    publishing.make_default(model, request.user)
    return redirect("clinic:models", project.slug)
