from django.contrib.auth.models import User
from django.db import transaction

from cxrcore.errors import CxrError
from portal.accounts.trail import record
from portal.annotation.jobs import propose
from portal.annotation.models import ReadingStudy
from portal.experiments.models import Bundle
from portal.jobs.services import cancel, enqueue


@transaction.atomic
def assist(study: ReadingStudy, user: User, detector: Bundle, uncertain_first: bool) -> None:
    """Queue a detector's proposals. They replace any earlier ones on images still being read."""
    drawn = detector.card["box_classes"]
    if not any(map(study.class_called, drawn)):
        raise CxrError(
            f"{detector} draws none of the study's classes. It draws {', '.join(drawn)}."
        )
    if study.assistant_job:
        cancel(study.assistant_job)
    study.assistant, study.uncertain_first = str(detector), uncertain_first
    study.assistant_job = enqueue(
        study.project,
        propose,
        title=f"Propose boxes for {study}",
        user=user,
        study_id=study.pk,
        bundle_id=detector.pk,
    )
    study.save(update_fields=["assistant", "assistant_job", "uncertain_first"])
    record(study.project, user, "asked for a model's proposals in", study)
