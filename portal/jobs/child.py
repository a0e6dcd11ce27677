"""The process that runs one attempt at one job: `python -m portal.jobs.child ID ATTEMPT FOLDER`."""

import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from portal.jobs import tether


def main(pk: str, attempt: str, folder: str) -> int:
    tether.when_released(lambda: os.killpg(0, signal.SIGKILL))
    with suppress(OSError):
        # When Linux runs out of memory, it should take this process and leave the portal.
        Path("/proc/self/oom_score_adj").write_text("1000")

    import django

    django.setup()
    from portal.jobs.models import Job, Queue
    from portal.jobs.run import DATABASE_DOWN, execute

    try:
        if job := Job.objects.filter(pk=pk, attempt=attempt).first():
            if job.queue != Queue.DEFAULT:
                os.nice(5)  # training yields to pages and to clinics' requests
            execute(job, Path(folder))
    except DATABASE_DOWN as error:
        traceback.print_exception(error, limit=0, chain=False)
        return os.EX_TEMPFAIL
    return 0


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))  # a stray thread must not keep the slot
