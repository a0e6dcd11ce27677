from portal.clinic.models import Batch
from portal.clinic.services import batches
from portal.jobs.run import DATABASE_DOWN, JobRun


def predict_batch(run: JobRun, batch: str) -> None:
    found = Batch.objects.filter(pk=batch).first()
    if not found:
        return
    try:
        batches.answer(found, run)
    except DATABASE_DOWN:
        raise  # the job will run again, and needs its images
    except Exception:
        batches.discard_uploads(found)
        raise
    batches.discard_uploads(found)
