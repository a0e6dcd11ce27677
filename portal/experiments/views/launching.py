from collections.abc import Mapping
from functools import partial
from typing import Any
from uuid import uuid4

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django_htmx.http import replace_url

from cxrcore.colours import class_colours
from cxrcore.errors import CxrError
from cxrcore.registry import discover
from cxrcore.studies.plan import Study, estimate_seconds
from portal.accounts.access import Need, SignedInRequest, project_view
from portal.accounts.models import Project
from portal.experiments.forms import LaunchForm, clone_query
from portal.experiments.services import previewing
from portal.experiments.services.launching import launch_together
from portal.experiments.services.planning import plan
from portal.experiments.views.experiments import comparison_url


@project_view(Need.MANAGE, Need.VIEW)
def launch(request: SignedInRequest, project: Project) -> HttpResponse:
    """A GET previews the choices in its query, and a POST launches them."""
    if not project.datasets.ready().exists():
        return render(request, "experiments/launch.html")
    launching = request.method == "POST"
    form = LaunchForm(project, request.POST if launching else request.GET)
    visit = request.GET.get("visit") or uuid4().hex
    context = {
        "form": form,
        "visit": visit,
        "registry": discover(),
        "colours": class_colours(form.counts),
    }
    try:
        recipes = form.recipes()
        chosen = form.cleaned_data
        dataset, external = chosen["dataset"], chosen["external"]
        if launching:
            launched = launch_together(
                project, dataset, recipes, request.user, chosen["name"], external
            )
            return redirect(comparison_url(launched) if len(launched) > 1 else launched[0])
        # With the counts, so that an edit in another tab is not missed.
        load = partial(previewing.remembered, (visit, *form.counts.items()))
        context["plan"] = _preview(plan(dataset, recipes, external, load), form)
    except CxrError as error:
        context["problem"] = str(error)
    response = render(request, "experiments/launch.html", context, status=400 if launching else 200)
    return replace_url(response, f"?{form.address()}") if request.htmx else response


def _preview(studies: Mapping[str, Study], form: LaunchForm) -> dict[str, Any]:
    study = next(iter(studies.values()))
    seconds = {name: estimate_seconds(one) for name, one in studies.items()}
    return {
        "study": study,
        "patients": len({sample.patient for sample in study.samples}),
        "unknown_patients": sum(not sample.patient_known for sample in study.samples),
        "folds": previewing.fold_table(study),
        "colours": class_colours(study.classes),
        "excluded": list(previewing.exclusions(study).items()),
        "not_learnt": previewing.not_learnt(study, form.kept_classes().values()),
        "seconds": seconds,
        "total_seconds": sum(seconds.values()),
        "downloads": any(s.recipe.pretrained and not s.recipe.weights for s in studies.values()),
    }


@project_view(Need.MANAGE, Need.VIEW)
def clone(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    query = clone_query(get_object_or_404(project.experiments, pk=pk))
    return redirect(reverse("experiments:launch", args=[project.slug], query=query))
