from collections import Counter

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from portal.accounts.access import Need, SignedInRequest, project_view
from portal.accounts.models import Project
from portal.accounts.trail import record
from portal.jobs import services
from portal.jobs.models import ACTIVE, Job, Queue, State, Worker
from portal.pages import paginate


@project_view(Need.VIEW)
def jobs(request: SignedInRequest, project: Project) -> HttpResponse:
    page = paginate(request, project.jobs.defer("log", "arguments"), 30)
    context = {"page": page, "jobs": page, "live": any(job.active for job in page)}
    return render(request, "jobs/jobs.html", context)


@project_view(Need.VIEW)
def recent(request: SignedInRequest, project: Project) -> HttpResponse:
    latest = project.jobs.defer("log", "arguments")[:5]
    context = {"jobs": latest, "live": any(job.active for job in latest)}
    return render(request, "jobs/table.html", context)


@project_view(Need.VIEW)
def job(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    return render(request, "jobs/job.html", {"job": get_object_or_404(project.jobs, pk=pk)})


@project_view(Need.VIEW)
def progress(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    job = get_object_or_404(project.jobs.defer("log"), pk=pk)
    if not job.active:
        return HttpResponseClientRefresh()
    return render(request, "jobs/progress.html", {"job": job})


@project_view(Need.MANAGE)
@require_POST
def cancel(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    job = get_object_or_404(project.jobs, pk=pk)
    if services.cancel(job):
        record(project, request.user, "cancelled the job", job)
    return _back(request, job)


@project_view(Need.MANAGE)
@require_POST
def retry(request: SignedInRequest, project: Project, pk: int) -> HttpResponse:
    job = get_object_or_404(project.jobs, pk=pk)
    if services.retry(job):
        record(project, request.user, "retried the job", job)
    return _back(request, job)


def _back(request: SignedInRequest, job: Job) -> HttpResponse:
    origin = request.headers.get("Referer", "")
    return redirect(origin if url_has_allowed_host_and_scheme(origin, request.get_host()) else job)


def workers(request: SignedInRequest) -> HttpResponse:
    """Counts only: any signed-in user may look, and titles belong to their projects."""
    active = Job.objects.filter(state__in=ACTIVE).order_by()
    counts = {(q, s): n for q, s, n in active.values_list("queue", "state").annotate(Count("id"))}
    alive = list(Worker.alive())
    queues = [
        {
            "name": queue.value,
            "purpose": queue.label,
            "waiting": counts.get((queue, State.QUEUED), 0),
            "running": counts.get((queue, State.RUNNING), 0),
            "slots": sum(worker.slots for worker in alive if worker.queue == queue),
        }
        for queue in Queue
    ]
    busy = Counter(active.filter(state=State.RUNNING).values_list("worker", flat=True))
    return render(request, "jobs/workers.html", {"queues": queues, "workers": alive, "busy": busy})
