"""What a job function is given, and how its outcome is recorded."""

import errno
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models.functions import Now

from cxrcore.errors import CxrError
from cxrcore.progress import Progress
from portal.jobs import services
from portal.jobs.models import Job

DATABASE_DOWN = (OperationalError, InterfaceError)
OUT_OF_MEMORY = "The job ran out of memory. Use a smaller batch or image size, or a larger machine."
OUT_OF_DISK = "The disk is full. Free some space, then retry the job."
REPORT_EVERY = 0.5


class Stopped(BaseException):
    """The job was cancelled, or given to another worker. `except Exception` lets it through."""


class JobRun:
    def __init__(self, job: Job, folder: Path) -> None:
        self.job = job
        self.folder = folder  # scratch space, removed afterwards
        self._stage: tuple[str, int, float] | None = None  # name, steps done and time at its start
        self._reported = 0.0

    def progress(self, progress: Progress) -> None:
        now = time.monotonic()
        if not self._stage or self._stage[0] != progress.stage or progress.done < self._stage[1]:
            self._stage = (progress.stage, progress.done, now)
        elif now - self._reported < REPORT_EVERY:
            return
        self._reported = now
        steps, seconds = progress.done - self._stage[1], now - self._stage[2]
        steps_left = max(0, progress.total - progress.done)
        self._report(
            stage=services.storable(progress.stage),
            progress=min(1, progress.done / max(1, progress.total)),
            seconds_left=steps_left * seconds / steps if steps else None,
        )

    def log(self, text: str) -> None:
        self._report(log=services.logged(text))

    @contextmanager
    def commit(self) -> Iterator[None]:
        """A transaction that holds only if this attempt still owns the job."""
        with transaction.atomic():
            # The update locks the row, so no cancellation or takeover can come in between.
            if not services.owned(self.job).update(heartbeat=Now()):
                raise Stopped
            yield
            services.owned(self.job).update(heartbeat=Now())

    @contextmanager
    def finish(self) -> Iterator[None]:
        """As `commit`, and marks the job done: what is written here is written exactly once."""
        with self.commit():
            yield
            services.end(self.job)

    def _report(self, **fields: Any) -> None:
        try:
            if not services.owned(self.job).update(**fields):
                raise Stopped
        except DATABASE_DOWN:
            if connection.in_atomic_block:
                raise
            connection.close()  # the work goes on, and the next report reconnects


def execute(job: Job, folder: Path) -> None:
    """Run a claimed job to its end. A lost database is left to the caller."""
    try:
        with suppress(Stopped):
            resolve_name(job.kind)(JobRun(job, folder), **job.arguments)
            services.end(job)
    except DATABASE_DOWN:
        raise
    except CxrError as error:
        services.end(job, str(error) or "The job was refused.")
    except Exception as error:
        services.end(job, explain(error), traceback.format_exc())


def explain(error: Exception) -> str:
    # torch reports a failed allocation as a RuntimeError, on CPUs and GPUs alike.
    text = str(error)
    if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
        return OUT_OF_MEMORY
    if getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT) or "No space left" in text:
        return OUT_OF_DISK
    return f"{type(error).__name__}: {text}"
