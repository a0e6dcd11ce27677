"""A job's life. Each change of state is one conditional update, so a race has one winner."""

import logging
from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet, TextField, Value
from django.db.models.functions import Concat, Now, Right
from django.utils import timezone

from portal.accounts.models import Project
from portal.jobs.models import ACTIVE, Job, Queue, State, Worker

logger = logging.getLogger(__name__)

LOG_CHARACTERS = 100_000
# A job that takes its worker down must not do so for ever.
MAX_INTERRUPTIONS = 5


def enqueue(
    project: Project | None,
    function: Callable[..., object],
    /,
    *,
    title: str,
    queue: str = Queue.DEFAULT,
    user: Any = None,
    **arguments: Any,
) -> Job:
    """Have a worker call `function(run, **arguments)`, once the current transaction commits."""
    job = Job.objects.create(
        project=project,
        user=user,
        title=title,
        kind=f"{function.__module__}:{function.__qualname__}",
        arguments=arguments,
        queue=Queue(queue),
    )
    transaction.on_commit(lambda: send(job))
    return job


def training_queue(device: str) -> Queue:
    """Where a recipe with this `device` trains. Auto takes a GPU if some worker has one."""
    if device == "auto":
        return Queue.GPU if Worker.alive().filter(queue=Queue.GPU).exists() else Queue.CPU
    return Queue.CPU if device == "cpu" else Queue.GPU


def cancel(job: Job) -> bool:
    """Stop a queued or running job. Nothing that its process does afterwards is kept."""
    changed = Job.objects.filter(pk=job.pk, state__in=ACTIVE).update(
        state=State.CANCELLED, finished=Now(), seconds_left=None, log=logged("Cancelled.")
    )
    job.refresh_from_db()
    return bool(changed)


def retry(job: Job) -> bool:
    """Queue a failed or cancelled job again."""
    changed = Job.objects.filter(pk=job.pk, state__in=(State.FAILED, State.CANCELLED)).update(
        state=State.QUEUED, error="", finished=None, interruptions=0, log=logged("Queued again.")
    )
    job.refresh_from_db()
    if changed:
        transaction.on_commit(lambda: send(job))
    return bool(changed)


def send(job: Job) -> None:
    """Tell the broker. The reconciler sends again, so a failure here only delays the job."""
    from portal.jobs.broker import deliver

    try:
        deliver(job.pk, job.queue)
    except Exception as error:  # each transport has errors of its own
        logger.warning("Job %s waits for the broker: %s", job.pk, error)
    else:
        Job.objects.filter(pk=job.pk).update(sent=Now())


def claim(pk: int, worker: str) -> Job | None:
    """The job, if it was waiting. A second delivery of the same id gets nothing."""
    with transaction.atomic():
        claimed = Job.objects.filter(pk=pk, state=State.QUEUED).update(
            state=State.RUNNING,
            attempt=F("attempt") + 1,
            worker=worker,
            started=Now(),
            heartbeat=Now(),
            stage="Starting",
            progress=0,
            log=logged(f"Started on {worker}."),
        )
        return Job.objects.get(pk=pk) if claimed else None


def owned(job: Job) -> QuerySet[Job]:
    """The job's row, for as long as this attempt is the one running it."""
    return Job.objects.filter(pk=job.pk, attempt=job.attempt, state=State.RUNNING)


def end(job: Job, error: str = "", details: str = "") -> bool:
    outcome = {"state": State.FAILED} if error else {"state": State.DONE, "progress": 1}
    line = f"Failed: {error}\n{details}".strip() if error else "Done."
    return bool(
        owned(job).update(
            **outcome, error=storable(error), finished=Now(), seconds_left=None, log=logged(line)
        )
    )


def interrupt(job: Job, cause: str, *, counts: bool = True) -> None:
    """Take a running job back into its queue, to resume on whichever worker is free."""
    if counts and job.interruptions + 1 >= MAX_INTERRUPTIONS:
        end(job, f"{cause} The job was interrupted {MAX_INTERRUPTIONS} times.")
        return
    owned(job).update(
        state=State.QUEUED,
        interruptions=F("interruptions") + int(counts),
        sent=None,
        seconds_left=None,
        log=logged(f"{cause} The job will resume."),
    )


def logged(text: str) -> Right:
    """The log with one more line, as a database expression."""
    line = Value(f"{timezone.localtime():%H:%M:%S}  {storable(text)}\n")
    return Right(Concat("log", line, output_field=TextField()), LOG_CHARACTERS)


def storable(text: str) -> str:
    """Messages quote users' file names, which may hold what no database accepts."""
    return text.encode(errors="replace").decode().replace("\0", "")
