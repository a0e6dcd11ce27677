"""A machine's workers: which queues it serves, and one process for each, kept alive."""

import json
import logging
import os
import platform
import shutil
import subprocess
import threading
from contextlib import suppress
from typing import Self

from cxrcore.errors import CxrError
from portal.jobs import broker, tether
from portal.jobs.models import Queue

logger = logging.getLogger(__name__)

# Room for one job: the environment variables that its process gets.
Slot = dict[str, str]
DEFAULT_JOBS: dict[str, int] = {Queue.DEFAULT: 2, Queue.CPU: 1}
RESTART_SECONDS = 2
STOP_SECONDS = 20


def find_gpus() -> list[Slot]:
    """One slot for each GPU, found without importing torch."""
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        return [{}]
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        names = os.environ["CUDA_VISIBLE_DEVICES"].replace(",", " ").split()
    elif shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
        listed = subprocess.run(query, capture_output=True, text=True)
        names = [] if listed.returncode else listed.stdout.split()
    else:
        names = []
    return [{"CUDA_VISIBLE_DEVICES": name} for name in names if not name.startswith("-")]


def plan_queues(wanted: list[str]) -> dict[str, list[Slot]]:
    """The slots of each queue, from options such as `cpu=2`."""
    gpus, plan = find_gpus(), {}
    for option in wanted or [*map(str, DEFAULT_JOBS), *(["gpu"] if gpus else [])]:
        queue, _, number = option.partition("=")
        if queue not in Queue.values or not (number or "1").isdecimal() or int(number or 1) < 1:
            raise CxrError(f"--queue takes default, cpu or gpu, as in cpu or cpu=2; not {option}.")
        jobs = int(number or DEFAULT_JOBS.get(queue, len(gpus)))
        if queue == Queue.GPU:
            if not 0 < jobs <= len(gpus):
                raise CxrError(
                    f"Each job takes a GPU, and this machine shows {len(gpus)}. "
                    "Check nvidia-smi and CUDA_VISIBLE_DEVICES."
                )
            slots = gpus[:jobs]
        else:
            slots = [{"CUDA_VISIBLE_DEVICES": ""}] * jobs
        if queue != Queue.DEFAULT and jobs > 1 and "OMP_NUM_THREADS" not in os.environ:
            threads = max(1, (os.cpu_count() or 1) // jobs)
            slots = [{**slot, "OMP_NUM_THREADS": str(threads)} for slot in slots]
        plan[queue] = slots
    return plan


class Crew:
    """Inside the `with` block the queues are served. Leaving it hands running jobs back."""

    def __init__(self, plan: dict[str, list[Slot]]) -> None:
        self.plan = plan
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.stopping = threading.Event()
        self.keeper = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        broker.declare_queues()
        self.keeper.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stopping.set()
        self.keeper.join()
        for process in self.processes.values():
            tether.release(process)
        for process in self.processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
            process.kill()

    def _keep(self) -> None:
        while not self.stopping.is_set():
            for queue, slots in self.plan.items():
                if process := self.processes.get(queue):
                    if process.poll() is None:
                        continue
                    logger.warning("The %s queue's worker ended; starting another", queue)
                    tether.release(process)
                self.processes[queue] = tether.start("portal.jobs", queue, json.dumps(slots))
            self.stopping.wait(RESTART_SECONDS)
