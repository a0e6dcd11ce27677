"""Runs a claimed job in a child process, and vouches for it with heartbeats."""

import logging
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.models.functions import Now

from portal.jobs import services, tether
from portal.jobs.models import Job, State
from portal.jobs.run import DATABASE_DOWN, OUT_OF_MEMORY, explain

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1
OUTPUT_TAIL = 4000


def scratch_folder(job: Job) -> Path:
    return settings.SCRATCH_DIR / f"job-{job.pk}-{job.attempt}"


def supervise(job: Job, env: Mapping[str, str], stopping: threading.Event) -> None:
    folder = scratch_folder(job)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=settings.SCRATCH_DIR) as output:
            options = {"env": {**os.environ, **env}, "stdout": output, "stderr": output}
            with tether.start("portal.jobs.child", job.pk, job.attempt, folder, **options) as child:
                try:
                    _watch(job, child, stopping)
                finally:
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(child.pid, signal.SIGKILL)  # and whatever it started
            output.seek(max(0, output.seek(0, os.SEEK_END) - OUTPUT_TAIL))
            tail = output.read().decode(errors="replace").strip()
    except OSError as error:
        services.end(job, explain(error))
    else:
        _settle(job, child.returncode, tail, stopping)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _watch(job: Job, child: subprocess.Popen[bytes], stopping: threading.Event) -> None:
    """Return when the child has ended, or should."""
    while not stopping.is_set():
        with suppress(subprocess.TimeoutExpired):
            child.wait(HEARTBEAT_SECONDS)
            return
        try:
            if not services.owned(job).update(heartbeat=Now()):
                if Job.objects.filter(pk=job.pk, attempt=job.attempt, state=State.DONE).exists():
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(settings.JOB_TIMEOUT)  # it is tidying up after its last write
                return
        except DATABASE_DOWN as error:
            logger.warning("Job %s goes on without the database: %s", job.pk, error)
            connection.close()
            time.sleep(HEARTBEAT_SECONDS)


def _settle(job: Job, code: int, tail: str, stopping: threading.Event) -> None:
    """Give an outcome to a job whose process left none. Any other job's row does not match."""
    if stopping.is_set() or code == -signal.SIGTERM:
        services.interrupt(job, "The worker was stopped.", counts=False)
    elif code == os.EX_TEMPFAIL:
        last_error = tail.rpartition("Error: ")[2].partition("\n")[0]
        services.interrupt(job, f"The database failed ({last_error}).")
    elif code == -signal.SIGKILL:
        services.end(job, f"The system killed the job's process. {OUT_OF_MEMORY}", tail)
    else:
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        services.end(job, f"The job's process crashed ({how}). Its log has the last output.", tail)
