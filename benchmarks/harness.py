"""What the benchmarks share: timing, tables, and where the real radiographs are."""

import os
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

from rich.console import Console
from rich.table import Table

T = TypeVar("T")


def best_of(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest time in seconds, which is the one least disturbed by the rest of the machine."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def in_new_process(function: Callable[..., T], *arguments: Any) -> T:
    """So that one side's threads and allocator settings neither help nor hinder the other."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compared(job: str, against: str, ours: float, theirs: float, target: float) -> dict[str, Any]:
    """A row of the speed table, from two rates in images a second."""
    rates = {"ours, images/s": ours, "theirs, images/s": theirs}
    return {"job": job, "against": against, **rates, "ratio": ours / theirs, "target": target}


def device_option(description: str | None) -> str:
    parser = ArgumentParser(description=description)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    return parser.parse_args().device


def show(title: str, rows: list[dict[str, Any]]) -> None:
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    table = Table(*headings, title=title, title_justify="left")
    for row in rows:
        table.add_row(*(_cell(row.get(heading, "")) for heading in headings))
    Console(markup=False, width=None if sys.stdout.isatty() else 200).print(table)


def data_folder() -> Path:
    if not os.environ.get("CXR_DATA"):
        sys.exit(
            "Set CXR_DATA to the folder of real radiographs that docs/benchmarks.md describes."
        )
    return Path(os.environ["CXR_DATA"])


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
    return str(value)
