"""What commands share: options, JSON output and progress bars."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from cxrcore.progress import OnProgress, Progress

# Class and file names are users' text, so nothing printed is read as markup.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

Data = Annotated[
    list[Path],
    typer.Argument(metavar="DATA...", help="Folders, zips or label files. Each is one source."),
]
Model = Annotated[Path, typer.Argument(help="A model bundle's folder, such as RUN/final.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False))


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """One bar on standard error, which starts again at each new stage."""
    from rich import progress as rich

    bar = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeRemainingColumn(),
        console=err,
        transient=True,
        disable=not err.is_terminal,
    )
    task = bar.add_task("", total=None)

    def show(progress: Progress) -> None:
        if bar.tasks[0].description != progress.stage:
            bar.reset(task, description=progress.stage)
        bar.update(task, completed=progress.done, total=progress.total)

    with bar:
        yield show
