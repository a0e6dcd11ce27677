"""Endpoints for load balancers and Prometheus."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.db.models import Count, Min, Sum
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe

from portal.accounts.tokens import bearer
from portal.jobs.models import Job, Queue, State, Worker


@login_not_required
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    try:
        Worker.objects.exists()
    except Error:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})


@login_not_required
def metrics(request: HttpRequest) -> HttpResponse:
    token = settings.METRICS_TOKEN
    if not (request.user.is_superuser or (token and constant_time_compare(bearer(request), token))):
        return HttpResponse(
            "Send CXR_METRICS_TOKEN as a bearer token.\n",
            status=401,
            content_type="text/plain",
            headers={"WWW-Authenticate": "Bearer"},
        )
    groups = Job.objects.values_list("queue", "state").annotate(Count("id"), Min("created"))
    counts = {(queue, state): count for queue, state, count, _ in groups}
    oldest = {queue: created for queue, state, _, created in groups if state == State.QUEUED}
    slots = dict(Worker.alive().values_list("queue").annotate(Sum("slots")))
    now = timezone.now()
    text = _gauge(
        "cxr_jobs",
        "Jobs by queue and state.",
        {f'queue="{q}",state="{s}"': counts.get((q, s), 0) for q in Queue for s in State},
    )
    text += _gauge(
        "cxr_worker_slots",
        "Jobs that live workers can run at once.",
        {f'queue="{q}"': slots.get(q, 0) for q in Queue},
    )
    text += _gauge(
        "cxr_oldest_queued_seconds",
        "Age of the oldest waiting job.",
        {f'queue="{q}"': (now - oldest.get(q, now)).total_seconds() for q in Queue},
    )
    return HttpResponse(text, content_type="text/plain; version=0.0.4; charset=utf-8")


def _gauge(name: str, meaning: str, series: dict[str, float]) -> str:
    lines = "".join(f"{name}{{{labels}}} {value}\n" for labels, value in series.items())
    return f"# HELP {name} {meaning}\n# TYPE {name} gauge\n{lines}"
