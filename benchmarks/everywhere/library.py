"""The library, in a new process for each job. A dataset is already read, and a model loaded.

Each job imports only what it needs, since the rest would count towards its memory. Training is
left to `cxr train`, which only reads a dataset and calls `run_study`.
"""

from collections.abc import Callable
from pathlib import Path

import psutil

import cxrcore
from benchmarks.everywhere.features import Feature
from benchmarks.everywhere.inputs import Inputs
from benchmarks.everywhere.meter import Cost, Work, measure
from cxrcore.datasets import find_images
from cxrcore.imaging import read_radiograph


def _view(inputs: Inputs, megapixels: int, out: Path) -> Work:
    path = inputs.film(megapixels)
    return lambda: read_radiograph(path).display()


def _inspect(inputs: Inputs, count: int, out: Path) -> Work:
    folder = inputs.images(count)
    return lambda: cxrcore.read_dataset(folder)


def _export(inputs: Inputs, count: int, out: Path) -> Work:
    from cxrcore.datasets.export import export

    dataset = inputs.dataset(count)
    return lambda: export(dataset, "csv", out)


def _audit(inputs: Inputs, count: int, out: Path) -> Work:
    from cxrcore.studies.audit import audit

    dataset = inputs.dataset(count)
    return lambda: audit(dataset.samples)


def _evaluate(inputs: Inputs, count: int, out: Path) -> Work:
    from cxrcore.studies.evaluation import evaluate

    predictor, dataset = cxrcore.Predictor(inputs.model()), inputs.dataset(count)
    return lambda: evaluate(predictor, dataset)


def _report(inputs: Inputs, count: int, out: Path) -> Work:
    from cxrcore.metrics.predictions import read_predictions
    from cxrcore.metrics.summary import summarise
    from cxrcore.studies.report import render_report

    table = read_predictions(inputs.predictions(count))
    return lambda: render_report(summarise(table, curves=True), table)


def _predict_one(inputs: Inputs, megapixels: int, out: Path) -> Work:
    predictor, path = cxrcore.Predictor(inputs.model()), inputs.film(megapixels)
    assert predictor.predict(inputs.film(1)).status == "ok"
    return lambda: predictor.predict(path)


def _predict_many(inputs: Inputs, count: int, out: Path) -> Work:
    predictor, folder = cxrcore.Predictor(inputs.model()), inputs.images(count)
    return lambda: list(predictor.predict_many(find_images([folder])))


def _dicom_results(inputs: Inputs, count: int, out: Path) -> Work:
    from cxrcore.inference.dicom import write_results

    predictor, paths = cxrcore.Predictor(inputs.model()), list(inputs.films(count).iterdir())
    return lambda: [write_results(p.read_bytes(), predictor.predict(p), out) for p in paths]


JOBS: dict[Feature, Callable[[Inputs, int, Path], Work]] = {
    Feature.VIEW: _view,
    Feature.IMPORT: _inspect,
    Feature.EXPORT: _export,
    Feature.AUDIT: _audit,
    Feature.EVALUATE: _evaluate,
    Feature.REPORT: _report,
    Feature.PREDICT_ONE: _predict_one,
    Feature.PREDICT_MANY: _predict_many,
    Feature.DICOM_RESULTS: _dicom_results,
}


def run(feature: Feature, inputs: Inputs, size: int, out: Path) -> Cost:
    return measure(JOBS[feature](inputs, size, out), psutil.Process())
