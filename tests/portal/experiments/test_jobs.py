import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from cxr_phantoms import write_phantoms
from cxrcore.errors import CxrError
from cxrcore.inference.bundle import read_card
from cxrcore.inference.predictor import Predictor
from cxrcore.studies import audit
from portal import storage
from portal.datasets.services import import_paths, set_reference
from portal.experiments import jobs
from portal.experiments.bundles import local_folder, store_bundle
from portal.experiments.models import Bundle, Experiment, Fold, Results
from portal.experiments.services import control, evaluate
from portal.experiments.stored import load_predictions, load_study
from portal.jobs import services
from portal.jobs.models import Job
from portal.jobs.run import JobRun, execute


def fresh(experiment):
    return Experiment.objects.get(pk=experiment.pk)


def work(job, folder, worker="test"):
    folder.mkdir()
    execute(services.claim(job.pk, worker), folder)


def test_later_changes_to_the_dataset_do_not_reach_an_experiment(
    start, dataset, project, manager, client_for, run_jobs
):
    experiment = start()
    control.cancel(experiment, manager)
    frozen = load_study(experiment)

    set_reference(dataset.items.first(), ["Something else"], [])
    client_for(manager).post(f"{dataset.get_absolute_url()}delete/")
    run_jobs()

    assert not project.datasets.exists()
    study = load_study(fresh(experiment))
    assert study.to_json(fingerprints=False) == frozen.to_json(fingerprints=False)
    assert all(sample.file.read_bytes() for sample in study.samples)


def test_a_fold_resumed_on_another_machine_ends_as_an_unbroken_one(start, tmp_path, monkeypatch):
    unbroken, broken = (start(epochs=3, final=False).folds.get(number=1) for _ in range(2))
    work(unbroken.job, tmp_path / "unbroken")
    report = JobRun.progress

    def die_after_the_first_epoch(run, progress):
        if progress.figures and run.job.attempt == 1:
            services.interrupt(run.job, "The worker went silent.")
        report(run, progress)

    monkeypatch.setattr(JobRun, "progress", die_after_the_first_epoch)
    work(broken.job, tmp_path / "first")
    broken.refresh_from_db()
    assert (len(broken.history), broken.output) == (1, "")
    work(broken.job, tmp_path / "second", "elsewhere")

    folds = [Fold.objects.get(pk=fold.pk) for fold in (unbroken, broken)]
    assert folds[1].job.log.count("epoch 1,") == 1
    assert [row["epoch"] for row in folds[1].history] == [1, 2, 3]
    tables = [storage.StoredFile(f"{fold.output}/predictions.csv").read_bytes() for fold in folds]
    assert tables[0] == tables[1]
    assert all(key.startswith(folds[1].output) for key in storage.keys(folds[1].prefix))


def test_a_fold_cancelled_at_the_last_moment_leaves_nothing(
    start, borrow, classifier_run, manager, monkeypatch, run_jobs
):
    borrow(classifier_run)
    experiment, upload = start(), storage.put_folder

    def upload_then_cancel(*arguments):
        upload(*arguments)
        control.cancel(experiment, manager)

    with monkeypatch.context() as patch:
        patch.setattr(storage, "put_folder", upload_then_cancel)
        run_jobs()
    assert fresh(experiment).state == "cancelled"
    assert list(storage.keys(experiment.prefix)) == [experiment.study_key]

    control.resume(experiment, manager)
    run_jobs()
    assert fresh(experiment).state == "done"


def test_a_failed_fold_says_why_and_holds_the_report_until_it_is_retried(
    start, borrow, classifier_run, manager, monkeypatch, run_jobs, client_for
):
    borrow(classifier_run)
    experiment, train = start(), jobs.run_fold

    def fail_the_second(study, number, *rest):
        if number == 2:
            raise MemoryError
        train(study, number, *rest)

    monkeypatch.setattr(jobs, "run_fold", fail_the_second)
    run_jobs(check=False)
    page = client_for(manager).get(experiment.get_absolute_url())
    assert "ran out of memory" in page.text
    assert (fresh(experiment).state, fresh(experiment).report_job) == ("failed", None)
    with pytest.raises(CxrError, match="failed or was cancelled"):
        control.retry_fold(experiment.folds.get(number=1), manager)

    monkeypatch.setattr(jobs, "run_fold", train)
    Fold.objects.filter(number=2).update(checkpoint="lost", history=[{"epoch": 1}])
    client_for(manager).post(f"{experiment.get_absolute_url()}folds/2/retry", {"afresh": ""})
    assert [job.title.split(" of ")[0] for job in run_jobs()] == ["Fold 2", "Audit and report"]


@pytest.mark.django_db(transaction=True)
def test_folds_that_finish_together_queue_one_report(
    start, borrow, classifier_run, monkeypatch, tmp_path
):
    borrow(classifier_run)
    experiment, upload, together = start(), storage.put_folder, threading.Barrier(3, timeout=120)
    monkeypatch.setattr(storage, "put_folder", lambda *a: (upload(*a), together.wait()))

    def worker(job):
        work(job, tmp_path / str(job.pk))
        connection.close()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(worker, experiment.jobs))

    assert sorted(Job.objects.values_list("state", flat=True)) == ["done"] * 3 + ["queued"]


def test_a_report_job_that_was_taken_for_dead_is_stored_once(
    start, borrow, classifier_run, monkeypatch, run_jobs
):
    borrow(classifier_run)
    experiment, put = start(), jobs.put_results

    def put_then_lose_the_job(*arguments):
        job = fresh(experiment).report_job
        if job.attempt == 1:
            services.interrupt(job, "The worker went silent.")
        return put(*arguments)

    monkeypatch.setattr(jobs, "put_results", put_then_lose_the_job)
    run_jobs()

    results = Results.objects.get()
    assert fresh(experiment).report_job.attempt == 2
    assert all(key.startswith(results.prefix) for key in storage.keys("results"))
    bundle = Bundle.objects.get()
    assert read_card(local_folder(bundle)).results == bundle.card["results"] != {}


def test_experiments_on_the_same_folds_share_one_audit(finished, start, run_jobs, monkeypatch):
    audits, find = [], audit.audit
    monkeypatch.setattr(audit, "audit", lambda *a: audits.append(a) or find())

    start(epochs=7)
    run_jobs()
    assert not audits
    start(seed=1)
    run_jobs()
    assert len(audits) == 1


def test_an_evaluation_scores_new_images_and_catches_old_ones(
    finished, dataset, project, manager, run_jobs, tmp_path, client_for
):
    other = import_paths(project, "Other", [write_phantoms(tmp_path / "other", 12, seed=9)])
    new, old = (evaluate(finished.bundle, on, manager) for on in (other, dataset))
    run_jobs()
    new.refresh_from_db()
    old.refresh_from_db()

    table = load_predictions(new.results)
    assert (len(table), new.overlap, old.overlap) == (12, 0, 60)
    assert new.metrics["accuracy"] == pytest.approx((table.truth == table.predicted).mean())
    client = client_for(manager)
    assert "Not a test" in client.get(old.get_absolute_url()).text
    assert "60 images" in client.get(finished.bundle.get_absolute_url()).text
    results = f"/projects/chest/results/{new.results_id}"
    assert client.get(f"{results}/images/0/heat-map.png")["Content-Type"] == "image/png"
    assert client.get(f"{results}/files/report.html").status_code == 200


def test_a_bundle_from_elsewhere_is_stored_without_its_other_files(
    project, classifier_run, phantoms, manager, client_for
):
    bundle = store_bundle(project, classifier_run / "fold-1")

    folder = local_folder(bundle)
    assert not (folder / "predictions.csv").exists()
    image = min((phantoms / "Pneumonia").iterdir())
    assert Predictor(folder).predict(image) == Predictor(classifier_run / "fold-1").predict(image)
    assert "Evaluate on a dataset" in client_for(manager).get(bundle.get_absolute_url()).text


def test_deleting_an_experiment_frees_its_files(finished, start, dataset, manager, run_jobs):
    evaluate(finished.bundle, dataset, manager)
    with pytest.raises(CxrError, match="in progress"):
        control.delete(finished, manager)
    run_jobs()

    control.delete(finished, manager)

    assert not [*storage.keys("experiments"), *storage.keys("results")]
    assert not [*Results.objects.all(), *Bundle.objects.all(), *Job.objects.all()]


def test_a_published_experiment_cannot_be_deleted(finished, manager, client_for):
    client = client_for(manager)
    client.post(
        f"/projects/chest/clinic/publish/{finished.bundle.pk}/", {"name": "a", "reason": "b"}
    )

    page = client.post(f"{finished.get_absolute_url()}delete", follow=True)

    assert "published or in use" in page.text
    assert (local_folder(fresh(finished).bundle) / "card.json").exists()
