from cxrcore.progress import Progress
from portal.annotation.models import Case, ReadingStudy
from portal.annotation.services.proposals import set_proposals
from portal.datasets.services import open_image
from portal.experiments.bundles import local_folder
from portal.experiments.models import Bundle
from portal.jobs.run import JobRun


def propose(run: JobRun, study_id: int, bundle_id: int) -> None:
    """Have a detector propose boxes on a study's images that are still being read."""
    from cxrcore.inference.predictor import Predictor

    study = ReadingStudy.objects.get(pk=study_id)
    predictor = Predictor(local_folder(Bundle.objects.get(pk=bundle_id)))
    cases = list(study.cases.filter(state=Case.State.READING).select_related("item__image"))
    files = [(str(case), open_image(study.project, case.item.image.sha256)) for case in cases]
    results = predictor.predict_many(files, min_score=0)
    for done, (case, result) in enumerate(zip(cases, results, strict=True), 1):
        if result.reason:
            run.log(f"{case} gets no proposal: {result.reason}")
        set_proposals(case, result, predictor.card, bundle_id)
        run.progress(Progress("Proposing boxes", done, len(cases)))
    with run.finish():
        Case.objects.bulk_update(cases, ["proposals", "uncertainty"], batch_size=200)
