"""cxr score, audit and evaluate."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cxrcore.cli.console import AsJson, Data, Model, err, print_json, progress_bar
from cxrcore.cli.results import print_metrics
from cxrcore.files import replacing

if TYPE_CHECKING:
    from pandas import DataFrame

    from cxrcore.datasets.model import Sample

Html = Annotated[Path | None, typer.Option(help="Also write a self-contained page to this file.")]


def score(
    predictions: Annotated[
        Path, typer.Argument(help="A table with the columns truth and predicted.")
    ],
    html: Html = None,
    as_json: AsJson = False,
) -> None:
    """Compute every metric from a table of predictions, ours or anyone's."""
    from cxrcore.metrics.predictions import read_predictions
    from cxrcore.metrics.summary import summarise
    from cxrcore.studies.report import score_notes

    table = read_predictions(predictions)
    metrics = summarise(table, curves=bool(html))
    _deliver(metrics | {"notes": score_notes(metrics)}, table, html, as_json)


def audit(data: Data, html: Html = None, as_json: AsJson = False) -> None:
    """Find out whether a class can be told without the lungs, and whether patients could leak."""
    from cxrcore.datasets import read_dataset
    from cxrcore.studies import audit as auditing
    from cxrcore.studies.report import count_reasons, exclusion_notes

    with progress_bar() as on_progress:
        dataset = read_dataset(*data, on_progress=on_progress)
        labelled = [sample for sample in dataset.samples if sample.labels]
        found = auditing.audit(labelled, on_progress=on_progress)
    excluded = count_reasons(dataset.skipped)
    if unlabelled := len(dataset.samples) - len(labelled):
        excluded["Unlabelled"] = unlabelled
    report = {"audit": found, "notes": exclusion_notes(excluded)}
    _write_page(report, None, html)
    if as_json:
        print_json(found | {"excluded": excluded})
    else:
        print_metrics(report)


def evaluate(
    model: Model,
    data: Data,
    training: Annotated[
        list[Path] | None,
        typer.Option(help="The data it was trained on, if the model has left its run's folder."),
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Also write each image's answer to this CSV file.")
    ] = None,
    html: Html = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on other data, leaving out whatever overlaps its training data."""
    from cxrcore.datasets import read_dataset
    from cxrcore.inference.predictor import Predictor
    from cxrcore.metrics.predictions import write_predictions
    from cxrcore.studies import evaluation

    predictor = Predictor(model)
    with progress_bar() as on_progress:
        dataset = read_dataset(*data, on_progress=on_progress)
        known = read_dataset(*training).samples if training else _run_samples(model)
        metrics, table = evaluation.evaluate(
            predictor, dataset, training_samples=known, on_progress=on_progress
        )
    if predictions:
        predictions.parent.mkdir(parents=True, exist_ok=True)
        write_predictions(table, predictions)
    if as_json and metrics["overlap"]["images"]:
        err.print(f"Warning: {metrics['overlap']['message']}")
    _deliver(metrics, table, html, as_json)


def _run_samples(model: Path) -> tuple["Sample", ...]:
    """A run's folder remembers its images' fingerprints, which are enough to find copies."""
    from cxrcore.studies.plan import Study
    from cxrcore.studies.run import STUDY

    path = model.resolve().parent / STUDY
    return Study.from_json(path.read_bytes(), Path).samples if path.is_file() else ()


def _deliver(metrics: dict[str, Any], table: "DataFrame", html: Path | None, as_json: bool) -> None:
    _write_page(metrics, table, html)
    if as_json:
        print_json({key: value for key, value in metrics.items() if key != "curves"})
    else:
        print_metrics(metrics)


def _write_page(report: Mapping[str, Any], table: "DataFrame | None", path: Path | None) -> None:
    from cxrcore.studies.report import render_report

    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(render_report(report, table).encode())
