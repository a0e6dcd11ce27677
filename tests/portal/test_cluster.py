"""Five folds on two workers that share PostgreSQL, Redis and S3, and no disk."""

import io
from contextlib import contextmanager

import pandas as pd
import psutil
import pytest

from cxrcore.registry import get_plugin
from cxrcore.studies.run import run_fold
from portal import storage
from portal.accounts.models import Project
from portal.datasets.services import import_paths
from portal.experiments.services import launch
from portal.experiments.stored import load_predictions, load_study
from portal.jobs.models import ACTIVE, Job, Worker
from tests.portal.support import Installation, is_gone
from tests.support import wait_until

pytestmark = pytest.mark.services


@contextmanager
def one_thread():
    """As the workers have: the number of threads sets the order in which sums are rounded."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def test_a_fold_whose_machine_dies_resumes_on_another_with_the_same_predictions(
    tmp_path, postgres, redis, s3, phantoms, django_db_blocker
):
    shared = {
        "DATABASE_URL": postgres.new_database(),
        "CELERY_BROKER_URL": f"{redis.url}/2",
        "CXR_STORAGE_URL": s3.new_storage(),
        "CXR_SECRET_KEY": "the same on every machine",
        "CXR_JOB_TIMEOUT": "12",
    }
    doomed, survivor = (
        Installation(tmp_path / name, CXR_CACHE=str(tmp_path / name / "cache"), **shared)
        for name in ("doomed", "survivor")
    )
    with doomed, survivor, django_db_blocker.unblock(), survivor.joined():
        machine = psutil.Process(doomed.start_worker("--queue", "cpu").popen.pid)
        survivor.start_worker("--queue", "cpu", "--queue", "default")
        wait_until(lambda: Worker.alive().count() == 3, 120)
        project = Project.objects.create(name="Cluster", slug="cluster")
        dataset = import_paths(project, "Synthetic", [phantoms])
        recipe = get_plugin("darkcovidnet-modified").recipe("smoke", final=False, device="cpu")
        experiment = launch(project, dataset, recipe, None)

        [consumer] = machine.children()
        under_way = experiment.folds.filter(job__worker__endswith=f":{consumer.pid}")
        fold = wait_until(under_way.exclude(checkpoint="").first, 600)
        family = [machine, *machine.children(recursive=True)]
        for process in family:
            process.suspend()  # all at once, as in a power cut: none gets to hand its job back
        for process in family:
            process.kill()

        wait_until(lambda: not Job.objects.filter(state__in=ACTIVE).exists(), 1500)
        assert not [job.log for job in Job.objects.exclude(state="done")]
        assert all(is_gone(process.pid) for process in family)
        fold.refresh_from_db()
        assert fold.job.attempt == 2
        assert "Resuming from the latest checkpoint" in fold.job.log
        experiment.refresh_from_db()
        predictions = load_predictions(experiment.results)
        assert sorted(predictions["image"]) == sorted(dataset.items.values_list("name", flat=True))
        assert predictions["fold"].nunique() == 5
        assert not list(tmp_path.glob("*/files"))

        with one_thread():
            run_fold(load_study(experiment), fold.number, tmp_path / "unbroken")
        resumed = storage.StoredFile(f"{fold.output}/predictions.csv").read_bytes()
        pd.testing.assert_frame_equal(
            pd.read_csv(io.BytesIO(resumed)), pd.read_csv(tmp_path / "unbroken/predictions.csv")
        )
