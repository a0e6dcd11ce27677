"""What workers do: one job for each fold, one for the report, and one for each evaluation.

A job uploads to keys that no other attempt uses, and only then points a row at them, in a
transaction that holds if it still owns the job. So a worker that was cancelled, killed or taken
for dead leaves nothing behind that passes for a result.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from django.core.files.storage import default_storage

from cxrcore.errors import CxrError
from cxrcore.inference.bundle import CARD, read_card
from cxrcore.metrics.predictions import read_predictions
from cxrcore.progress import Progress
from cxrcore.studies.run import CHECKPOINT, EXTERNAL, PREDICTIONS, finish_study, run_fold
from portal import storage
from portal.datasets.services import image_ids, to_core
from portal.experiments.bundles import local_folder
from portal.experiments.models import Bundle, Evaluation, Experiment, Fold
from portal.experiments.stored import load_report, load_study, put_results, with_fingerprints
from portal.jobs.run import JobRun, Stopped
from portal.jobs.services import enqueue


@dataclass
class EpochRecorder:
    """Passes progress on. At an epoch's end it stores the figures, and any new checkpoint."""

    run: JobRun
    fold: Fold
    checkpoint: Path
    prefix: str
    _stored_at: int = 0

    def __call__(self, progress: Progress) -> None:
        if progress.figures:
            self._record(progress.figures)
        self.run.progress(progress)

    def _record(self, figures: Mapping[str, float]) -> None:
        fold, epoch = self.fold, figures["epoch"]
        previous, place = fold.checkpoint, f"{self.prefix}/epoch-{epoch}"
        # Very short epochs share a checkpoint, so a resumed fold may repeat a few.
        fold.history = [row for row in fold.history if row["epoch"] < epoch] + [_finite(figures)]
        if (written := self.checkpoint.stat().st_mtime_ns) != self._stored_at:
            self._stored_at, fold.checkpoint = written, f"{place}/{CHECKPOINT}"
            storage.put(fold.checkpoint, self.checkpoint)
        with _deleted_if_stopped(place), self.run.commit():
            fold.save(update_fields=["checkpoint", "history"])
            self.run.log(", ".join(f"{k.replace('_', ' ')} {v:.4g}" for k, v in figures.items()))
        if previous not in ("", fold.checkpoint):
            default_storage.delete(previous)


def train_fold(run: JobRun, fold_id: int) -> None:
    fold = Fold.objects.select_related("experiment__project").get(pk=fold_id)
    folder = run.folder / "model"
    attempt = f"{fold.prefix}/attempt-{run.job.attempt}"
    if fold.checkpoint:
        storage.fetch(fold.checkpoint, folder / CHECKPOINT)
        run.log("Resuming from the latest checkpoint.")
    recorder = EpochRecorder(run, fold, folder / CHECKPOINT, attempt)
    run_fold(load_study(fold.experiment), fold.number, folder, recorder)

    fold.output, fold.checkpoint = f"{attempt}/model", ""
    storage.put_folder(fold.output, folder)
    with _deleted_if_stopped(fold.output), run.finish():
        fold.save(update_fields=["output", "checkpoint"])
        _queue_report_if_last(fold.experiment_id)
    for key in list(storage.keys(fold.prefix)):
        if not key.startswith(f"{fold.output}/"):
            default_storage.delete(key)  # the last checkpoint, and what dead attempts left


def _queue_report_if_last(experiment_id: int) -> None:
    # Without the lock, two folds that finish together would each see the other unfinished.
    experiment = Experiment.objects.select_for_update().get(pk=experiment_id)
    if not experiment.report_job_id and not experiment.folds.filter(output="").exists():
        experiment.report_job = enqueue(
            experiment.project,
            write_report,
            title=f"Audit and report of {experiment}",
            user=experiment.user,
            experiment_id=experiment.pk,
        )
        experiment.save(update_fields=["report_job"])


def write_report(run: JobRun, experiment_id: int) -> None:
    experiment = Experiment.objects.select_related("project").get(pk=experiment_id)
    study = load_study(experiment)
    if study.external:
        study = with_fingerprints(study, experiment.project)
    tested = list(experiment.folds.exclude(number=0))
    predictions = _pool(tested, PREDICTIONS)
    external = _pool(tested, EXTERNAL) if study.external else None
    final = experiment.folds.filter(number=0).first()
    if final:
        storage.fetch(f"{final.output}/{CARD}", run.folder / CARD)  # all that gets stamped

    # The audit looks at images and folds, never at a model, so a comparison needs only one.
    alike = experiment.project.experiments.filter(folds_digest=experiment.folds_digest)
    audited = alike.exclude(results=None).first()
    audit = load_report(audited.results)["audit"] if audited and audited.results else None
    report = finish_study(
        study, predictions, external, [run.folder] if final else [], run.progress, audit
    )

    results = put_results(experiment.project, report, predictions, external)
    if final:
        storage.put(f"{final.output}/{CARD}", run.folder / CARD)
    with _deleted_if_stopped(results.prefix), run.finish():
        results.save()
        Experiment.objects.filter(pk=experiment.pk).update(results=results)
        if final:
            Bundle.objects.create(
                project=experiment.project,
                experiment=experiment,
                prefix=final.output,
                card=read_card(run.folder).model_dump(mode="json"),
            )


def evaluate_model(run: JobRun, evaluation_id: int) -> None:
    from cxrcore.inference.predictor import Predictor
    from cxrcore.studies.evaluation import evaluate

    evaluation = Evaluation.objects.select_related("bundle__project").get(pk=evaluation_id)
    bundle = evaluation.bundle
    if not evaluation.dataset:
        raise CxrError(f"The dataset {evaluation.dataset_name} has been deleted.")
    study = bundle.experiment and with_fingerprints(load_study(bundle.experiment), bundle.project)
    metrics, predictions = evaluate(
        Predictor(local_folder(bundle)),
        to_core(evaluation.dataset),
        training_samples=study.samples if study else (),
        on_progress=run.progress,
    )
    results = put_results(bundle.project, metrics, predictions)
    with _deleted_if_stopped(results.prefix), run.finish():
        results.save()
        evaluation.images.add(*image_ids(bundle.project, predictions["sha256"]))
        evaluation.results = results
        evaluation.metrics = {key: value for key, value in metrics.items() if key != "curves"}
        evaluation.overlap = metrics["overlap"]["images"]
        evaluation.save(update_fields=["results", "metrics", "overlap"])


@contextmanager
def _deleted_if_stopped(prefix: str) -> Iterator[None]:
    # After any other error the transaction may have held after all, so the files must stay.
    try:
        yield
    except Stopped:
        storage.delete_folder(prefix)
        raise


def _pool(folds: Sequence[Fold], name: str) -> pd.DataFrame | None:
    tables = [read_predictions(storage.StoredFile(f"{fold.output}/{name}")) for fold in folds]
    return pd.concat(tables, ignore_index=True) if tables else None


def _finite(figures: Mapping[str, float]) -> dict[str, Any]:
    """JSON has no NaN."""
    return {name: value if math.isfinite(value) else None for name, value in figures.items()}
