"""Frozen studies and finished results, to and from storage.

Nothing under a prefix ever changes, so what was read from it is cached. Callers must not alter it.
"""

import json
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import pandas as pd

from cxrcore.metrics.predictions import read_predictions
from cxrcore.studies.plan import Study
from cxrcore.studies.run import EXTERNAL, PREDICTIONS
from cxrcore.tables import write_table
from portal import storage
from portal.accounts.models import Project
from portal.datasets.services import open_image
from portal.experiments.models import Experiment, Results, new_prefix

REPORT = "report.json"


def load_study(experiment: Experiment) -> Study:
    text = storage.StoredFile(experiment.study_key).read_bytes()
    return Study.from_json(text, partial(open_image, experiment.project))


def with_fingerprints(study: Study, project: Project) -> Study:
    """For finding copies of its images. The project has them, so the frozen study does not."""
    known = dict(project.images.values_list("sha256", "fingerprint").iterator())
    samples, external = (
        tuple(replace(sample, fingerprint=bytes(known[sample.sha256])) for sample in part)
        for part in (study.samples, study.external)
    )
    return replace(study, samples=samples, external=external)


def put_results(
    project: Project,
    report: dict[str, Any],
    predictions: pd.DataFrame | None,
    external: pd.DataFrame | None = None,
) -> Results:
    """Writes the files. They count as results once the returned row is saved."""
    prefix = new_prefix("results", project)
    tables = {PREDICTIONS: predictions, EXTERNAL: external}
    files = {name: write_table(table) for name, table in tables.items() if table is not None}
    files[REPORT] = json.dumps(report, allow_nan=False)
    for name, text in files.items():
        storage.put(f"{prefix}/{name}", text.encode())
    audit = report.get("audit", {})
    summary = {
        "classes": list(report.get("classes") or ()),
        "boxes": predictions is not None and "boxes" in predictions,
        "accuracy": report.get("accuracy"),
        "interval": (report.get("intervals") or {}).get("accuracy"),
        "shortcut": audit.get("shortcut"),
        "audited": audit.get("complete"),
    }
    return Results(project=project, prefix=prefix, files=sorted(files), summary=summary)


def load_report(results: Results) -> dict[str, Any]:
    return json.loads(stored_file(results, REPORT).read_bytes())


def load_predictions(results: Results) -> pd.DataFrame | None:
    """None for an experiment without test folds."""
    return _table(stored_file(results, PREDICTIONS)) if PREDICTIONS in results.files else None


def stored_file(results: Results, name: str) -> storage.StoredFile:
    return storage.StoredFile(f"{results.prefix}/{name}")


_table = lru_cache(maxsize=4)(read_predictions)
