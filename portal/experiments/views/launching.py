from collections import Counter
from collections.abc import Mapping
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from cxrcore.colours import class_colours
from cxrcore.errors import CxrError
from cxrcore.registry import discover
from cxrcore.studies.plan import Study, estimate_seconds
from portal.accounts.access import Need, SignedInRequest, project_view
from portal.accounts.models import Project
from portal.experiments.forms import LaunchForm, clone_query
from portal.experiments.services.launching import launch_together
from portal.experiments.services.planning import fold_table, plan
from portal.experiments.views.experiments import comparison_url


@project_view(Need.MANAGE, Need.VIEW)
def launch(request: SignedInRequest, project: Project) -> HttpResponse:
    """A GET previews the choices in its query, and a POST launches them."""
    if not project.datasets.ready().exists():
        return render(request, "experiments/launch.html")
    form = LaunchForm(project, request.POST if request.method == "POST" else request.GET)
    context = {"form": form, "registry": discover(), "colours": class_colours(form.counts)}
    try:
        recipes = form.recipes()
        dataset, external, name = (
            form.cleaned_data[key] for key in ("dataset", "external", "name")
        )
        if request.method == "POST":
            launched = launch_together(project, dataset, recipes, request.user, name, external)
            return redirect(comparison_url(launched) if len(launched) > 1 else launched[0])
        context["plan"] = _preview(plan(dataset, recipes, external))
    except CxrError as error:
        context["problem"] = str(error)
    status = 400 if request.method == "POST" else 200
    return render(request, "experiments/launch.html", context, status=status)


def _preview(studies: Mapping[str, Study]) -> dict[str, Any]:
    study = next(iter(studies.values()))
    seconds = {name: estimate_seconds(one) for name, one in studies.items()}
    return {
        "study": study,
        "patients": len({sample.patient for sample in study.samples}),
        "unknown_patients": sum(not sample.patient_known for sample in study.samples),
        "folds": fold_table(study),
        "colours": class_colours(study.classes),
        "excluded": Counter(skipped.reason for skipped in study.excluded).most_common(),
        "seconds": seconds,
        "total_seconds": sum(seconds.values()),
        "downloads": any(s.recipe.pretrained and not s.recipe.weights for s in studies.values()),
    }


@project_view(Need.MANAGE, Need.VIEW)
def clone(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    query = clone_query(get_object_or_404(project.experiments, pk=pk))
    return redirect(reverse("experiments:launch", args=[project.slug], query=query))
