"""The `cxr` command, from its start to its end."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import psutil

from benchmarks.everywhere.features import Feature
from benchmarks.everywhere.inputs import TRAINING, Inputs
from benchmarks.everywhere.meter import Cost, measure
from benchmarks.processes import CXR

# The arguments, from the inputs, their size and a path to write to.
JOBS: dict[Feature, Callable[[Inputs, int, Path], list[object]]] = {
    Feature.VIEW: lambda i, n, out: ["view", i.film(n), out.with_suffix(".png")],
    Feature.IMPORT: lambda i, n, out: ["inspect", i.images(n)],
    Feature.EXPORT: lambda i, n, out: ["export", i.images(n), "--out", out],
    Feature.AUDIT: lambda i, n, out: ["audit", i.images(n)],
    Feature.TRAIN: lambda i, n, out: ["train", i.images(n), "--out", out, *TRAINING],
    Feature.EVALUATE: lambda i, n, out: ["evaluate", i.model(), i.images(n)],
    Feature.REPORT: lambda i, n, out: ["score", i.predictions(n), "--html", out],
    Feature.PREDICT_ONE: lambda i, n, out: ["predict", i.model(), i.film(n)],
    Feature.PREDICT_MANY: lambda i, n, out: ["predict", i.model(), i.images(n)],
    Feature.DICOM_RESULTS: lambda i, n, out: ["predict", i.model(), i.films(n), "--dicom-out", out],
    Feature.BACKUP: lambda i, n, out: ["admin", "backup", out],
}


def run(feature: Feature, inputs: Inputs, size: int, out: Path) -> Cost:
    command = [CXR, *map(str, JOBS[feature](inputs, size, out))]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:

        def finish() -> None:
            _, errors = process.communicate()
            assert process.returncode == 0, errors.decode()

        return measure(finish, process)
