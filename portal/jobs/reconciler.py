"""Repairs what crashes leave behind. Every worker runs it, and they may overlap."""

import logging
import shutil
import sqlite3
from contextlib import closing, suppress
from pkgutil import resolve_name

from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from django.db.models import Q

from portal.jobs import services
from portal.jobs.models import Job, State, Worker, seconds_ago
from portal.jobs.supervisor import scratch_folder

logger = logging.getLogger(__name__)


def recover_silent_jobs() -> None:
    silent = Job.objects.filter(
        state=State.RUNNING, heartbeat__lt=seconds_ago(settings.JOB_TIMEOUT)
    )
    if silent.exists():
        with transaction.atomic():
            # A locked row is a job in the middle of a commit, which is alive.
            for job in silent.select_for_update(skip_locked=True):
                services.interrupt(job, f"The worker {job.worker} stopped answering.")


def resend(queue: str, free_slots: int, after_seconds: float) -> None:
    """Deliver waiting jobs again: the broker lost them, or a busy worker is sitting on them.

    Only a worker with a free slot asks, so a long queue does not flood the broker.
    """
    overdue = Q(sent=None) | Q(sent__lt=seconds_ago(after_seconds))
    waiting = Job.objects.filter(overdue, state=State.QUEUED, queue=queue).order_by("pk")
    for job in waiting[:free_slots]:
        services.send(job)


def clear_scratch() -> None:
    """Remove what killed workers left on this machine: it may hold an upload's identifiers."""
    # Listed before the query, so that a job which starts in between keeps its folder.
    if folders := set(settings.SCRATCH_DIR.glob("job-*")):
        tidying = Q(state=State.DONE, finished__gt=seconds_ago(settings.JOB_TIMEOUT))
        in_use = Job.objects.filter(Q(state=State.RUNNING) | tidying).only("attempt")
        for folder in folders - set(map(scratch_folder, in_use)):
            shutil.rmtree(folder, ignore_errors=True)


def keep_house() -> None:
    Worker.objects.filter(heartbeat__lt=seconds_ago(24 * 3600)).delete()
    call_command("clearsessions")
    _purge_delivered_messages()
    for name in settings.HOUSEKEEPING:
        try:
            resolve_name(name)()
        except Exception:
            logger.exception("%s failed", name)


def _purge_delivered_messages() -> None:
    """Celery's SQLite transport keeps every message for ever."""
    scheme, _, file = settings.CELERY_BROKER_URL.partition(":///")
    if scheme == "sqla+sqlite":
        with suppress(sqlite3.Error), closing(sqlite3.connect(file)) as broker, broker:
            broker.execute("DELETE FROM kombu_message WHERE NOT visible")
