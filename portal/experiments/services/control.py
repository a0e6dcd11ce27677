"""Stopping, resuming and deleting."""

from typing import Any

from django.db import transaction
from django.db.models import ProtectedError, RestrictedError

from cxrcore.errors import CxrError
from portal import storage
from portal.accounts.trail import record
from portal.experiments.bundles import forget_local_folder
from portal.experiments.models import Bundle, Evaluation, Experiment, Fold, Results
from portal.jobs import services as jobs


def cancel(experiment: Experiment, user: Any) -> None:
    """Finished folds are kept, and so is each other fold's latest checkpoint."""
    # Last first, or a worker freed by one cancellation would start the next fold.
    stopped = [jobs.cancel(job) for job in reversed(experiment.jobs)]
    # The last fold may have finished meanwhile, and queued the report.
    experiment.refresh_from_db()
    if experiment.report_job:
        stopped.append(jobs.cancel(experiment.report_job))
    if any(stopped):
        record(experiment.project, user, "cancelled the experiment", experiment)


def resume(experiment: Experiment, user: Any) -> None:
    """Queue whatever was cancelled or has failed."""
    queued = [jobs.retry(job) for job in experiment.jobs]
    if any(queued):
        record(experiment.project, user, "resumed the experiment", experiment)


@transaction.atomic
def retry_fold(fold: Fold, user: Any, afresh: bool = False) -> None:
    """Queue one fold again: from its checkpoint, or afresh from its first epoch."""
    if not (fold.job and jobs.retry(fold.job)):
        raise CxrError("Only a fold that failed or was cancelled can be retried.")
    if afresh:
        Fold.objects.filter(pk=fold.pk).update(checkpoint="", history=[])
    record(fold.experiment.project, user, "retried", fold.job)


def delete(experiment: Experiment, user: Any) -> None:
    """With its model, and that model's evaluations."""
    owners: list[Experiment | Evaluation] = [experiment]
    owners += Evaluation.objects.filter(bundle__experiment=experiment)
    work = [job for owner in owners for job in owner.jobs]
    if any(job.active for job in work):
        raise CxrError("This experiment still has work in progress. Cancel it first.")
    bundle = Bundle.objects.filter(experiment=experiment).first()
    results = [owner.results for owner in owners if owner.results]
    try:
        with transaction.atomic():
            record(experiment.project, user, "deleted the experiment", experiment)
            experiment.delete()
            Results.objects.filter(pk__in=[one.pk for one in results]).delete()
            for job in work:
                job.delete()
    except (ProtectedError, RestrictedError):
        raise CxrError("This experiment's model is published or in use, so it is kept.") from None
    for prefix in (experiment.prefix, *(one.prefix for one in results)):
        storage.delete_folder(prefix)
    if bundle:
        forget_local_folder(bundle)
