"""What the benchmarks share: timing, tables, and where the real radiographs are."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table


def best_of(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest time in seconds, which is the one least disturbed by the rest of the machine."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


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
