from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from portal.accounts.access import Need, SignedInRequest, project_view, require
from portal.accounts.models import Project
from portal.experiments.forms import EvaluateForm
from portal.experiments.models import Evaluation
from portal.experiments.services import evaluate
from portal.experiments.services.downloads import bundle_download
from portal.experiments.views.results import dashboard_html, frame


@project_view(Need.VIEW)
def bundle(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    """A model's evaluations, and the form for another."""
    bundle = get_object_or_404(project.bundles, pk=pk)
    form = EvaluateForm(bundle, request.POST if request.method == "POST" else None)
    if form.is_bound:
        require(request.membership, Need.MANAGE)
        if form.is_valid():
            return redirect(evaluate(bundle, form.cleaned_data["dataset"], request.user))
    context = {
        **(frame(bundle.experiment, "evaluations") if bundle.experiment else {"owner": bundle}),
        "bundle": bundle,
        "evaluations": bundle.evaluations.select_related("job", "results"),
        "external": bundle.card["results"].get("external"),
        "form": form,
    }
    return render(request, "experiments/bundle.html", context)


@project_view(Need.VIEW)
def evaluation(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    evaluation = get_object_or_404(Evaluation, bundle__project=project, pk=pk)
    html = dashboard_html(evaluation.results) if evaluation.results else ""
    context = {**frame(evaluation, "results"), "html": html}
    return render(request, "experiments/dashboard.html", context)


@project_view(Need.VIEW)
def download(request: SignedInRequest, project: Project, pk: int) -> HttpResponseBase:
    return bundle_download(get_object_or_404(project.bundles, pk=pk), request.user)
