"""What a piece of work costs the process that does it, and that process's children."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple

import psutil

Work = Callable[[], object]
_SAMPLE_SECONDS = 0.02
_SAMPLES_A_SEARCH = 10  # finding the children costs far more than reading their figures


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # resident, at the peak

    def __str__(self) -> str:
        return f"{self.seconds:.2f} | {self.cpu_seconds:.2f} | {self.megabytes:,.0f}"


def measure(work: Work, process: psutil.Process) -> Cost:
    family = _family(process)
    samples = [_sample(family)]
    with ThreadPoolExecutor(1) as pool:
        started = time.perf_counter()
        working = pool.submit(work)
        while not working.done():
            wait([working], _SAMPLE_SECONDS)
            if len(samples) % _SAMPLES_A_SEARCH == 0:
                family = _family(process)
            samples.append(_sample(family))
        seconds = time.perf_counter() - started
        working.result()
    cpu, memory = zip(*samples, strict=True)
    return Cost(seconds, max(cpu) - cpu[0], max(memory) / 2**20)


def _family(process: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def _sample(family: list[psutil.Process]) -> tuple[float, int]:
    cpu, memory = 0.0, 0
    for process in family:
        with suppress(psutil.NoSuchProcess):
            cpu += sum(process.cpu_times()[:4])  # its own, and that of its ended children
            memory += process.memory_info().rss
    return cpu, memory
