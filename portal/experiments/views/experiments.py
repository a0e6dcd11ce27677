from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from cxrcore.recipe import Recipe
from cxrcore.studies import pages
from portal.accounts.access import Need, SignedInRequest, project_view
from portal.accounts.models import Project
from portal.experiments.models import Experiment
from portal.experiments.recipe_fields import as_text
from portal.experiments.services import comparing, control
from portal.experiments.stored import load_report
from portal.experiments.views.results import dashboard_html, frame
from portal.jobs.models import State
from portal.pages import paginate, refusals_as_messages

LOG_LINES = 8


def _get(project: Project, pk: int) -> Experiment:
    return get_object_or_404(project.experiments.with_jobs(), pk=pk)


def comparison_url(experiments: Sequence[Experiment]) -> str:
    query = {"experiment": [experiment.pk for experiment in experiments]}
    return reverse("experiments:compare", args=[experiments[0].project.slug], query=query)


@project_view(Need.VIEW)
def experiment_list(request: SignedInRequest, project: Project) -> HttpResponse:
    page = paginate(request, project.experiments.with_jobs(), 25)
    context = {
        "page": page,
        "active": any(experiment.active for experiment in page),
        "imported": project.bundles.filter(experiment=None).select_related("project"),
    }
    return render(request, "experiments/list.html", context)


@project_view(Need.VIEW)
def overview(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    """The dashboard, or the training page until there is one."""
    experiment = _get(project, pk)
    if not experiment.results:
        return _training_page(request, experiment)
    context = {**frame(experiment, "results"), "html": dashboard_html(experiment.results)}
    group = project.experiments.filter(group=experiment.group).order_by("pk")
    if len(group) > 1:
        context["comparison_url"] = comparison_url(list(group))
    return render(request, "experiments/dashboard.html", context)


@project_view(Need.VIEW)
def training(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    return _training_page(request, _get(project, pk))


def _training_page(request: SignedInRequest, experiment: Experiment) -> HttpResponse:
    recipe = {name.replace("_", " "): _shown(value) for name, value in Recipe(**experiment.recipe)}
    context = {**frame(experiment, "training"), **_progress(experiment), "recipe": recipe}
    return render(request, "experiments/training.html", context)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{old} → {new}" for old, new in value.items()]
    return ", ".join(value) if isinstance(value, list | tuple) else as_text(value)


@project_view(Need.VIEW)
def progress(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    """What the training page polls."""
    experiment = _get(project, pk)
    if not experiment.active:
        return HttpResponseClientRefresh()
    context = {"experiment": experiment, **_progress(experiment, request.GET.get("epochs"))}
    return render(request, "experiments/progress.html", context)


def _progress(experiment: Experiment, epochs_shown: str | None = None) -> dict[str, Any]:
    histories = {str(fold): fold.history for fold in experiment.folds.all() if fold.history}
    epochs = str(sum(map(len, histories.values())))
    telling = (job for job in experiment.jobs if job.state in (State.RUNNING, State.FAILED))
    return {
        "epochs": epochs,
        # Redrawing would undo the user's zoom, so the figure is sent only when it has changed.
        "loss": epochs != epochs_shown and histories and pages.loss_html(histories),
        "logs": [(job, "\n".join(job.log.splitlines()[-LOG_LINES:])) for job in telling],
    }


@project_view(Need.VIEW)
def model_card(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    experiment = _get(project, pk)
    if not experiment.results:
        return redirect(experiment)
    html = pages.model_card_html(load_report(experiment.results))
    return render(request, "experiments/card.html", {**frame(experiment, "card"), "html": html})


@project_view(Need.VIEW)
def compare(request: SignedInRequest, project: Project) -> HttpResponse:
    experiments = comparing.choose(project, request.GET.getlist("experiment"))
    finished = [experiment for experiment in experiments if experiment.results]
    if request.htmx and request.GET.get("finished") != str(len(finished)):
        return HttpResponseClientRefresh()
    context = {
        "experiments": experiments,
        "finished": len(finished),
        "active": any(experiment.active for experiment in experiments),
    }
    if len(finished) > 1 and not request.htmx:
        context["html"] = pages.comparison_html(comparing.compare(finished))
    return render(request, "experiments/compare.html", context)


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def cancel(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    experiment = _get(project, pk)
    control.cancel(experiment, request.user)
    return redirect(experiment)


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def resume(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    experiment = _get(project, pk)
    control.resume(experiment, request.user)
    return redirect(experiment)


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def retry(request: SignedInRequest, project: Project, pk: int, number: int) -> HttpResponse:
    experiment = _get(project, pk)
    with refusals_as_messages(request):
        fold = get_object_or_404(experiment.folds, number=number)
        control.retry_fold(fold, request.user, afresh="afresh" in request.POST)
    return redirect(experiment)


@project_view(Need.MANAGE, Need.VIEW)
@require_POST
def delete(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    experiment = _get(project, pk)
    with refusals_as_messages(request):
        control.delete(experiment, request.user)
        messages.success(request, f"Deleted {experiment}.")
        return redirect("experiments:list", project.slug)
    return redirect("experiments:experiment", project.slug, pk)
