"""Experiments on synthetic phantoms. Most borrow models that were trained once for the session."""

import json
import shutil

import pytest

from cxrcore.registry import get_plugin
from cxrcore.studies import audit
from portal.datasets.services import import_paths
from portal.experiments import jobs
from portal.experiments.models import Experiment
from portal.experiments.services import launch


@pytest.fixture
def dataset(project, phantoms, manager):
    return import_paths(project, "Synthetic", [phantoms], manager)


@pytest.fixture
def start(project, dataset, manager):
    def launched(model="darkcovidnet-modified", on=dataset, **changes):
        recipe = get_plugin(model).recipe("smoke", **{"folds": 2, **changes})
        return launch(project, on, recipe, manager)

    return launched


@pytest.fixture
def borrow(monkeypatch):
    """Folds and audits come from a finished run, in place of training."""

    def use(run):
        def run_fold(study, number, folder, on_progress):
            shutil.copytree(run / (f"fold-{number}" if number else "final"), folder)

        findings = json.loads((run / "report.json").read_text())["audit"]
        monkeypatch.setattr(jobs, "run_fold", run_fold)
        monkeypatch.setattr(audit, "audit", lambda *arguments: findings)

    return use


@pytest.fixture
def finished(start, borrow, classifier_run, run_jobs):
    borrow(classifier_run)
    experiment = start()
    run_jobs()
    return Experiment.objects.get(pk=experiment.pk)
