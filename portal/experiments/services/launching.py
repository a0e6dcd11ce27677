"""Freezing studies, and queueing their jobs."""

import hashlib
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from django.db import transaction

from cxrcore.recipe import Recipe
from cxrcore.studies.plan import Study
from portal import storage
from portal.accounts.models import Project
from portal.accounts.trail import record
from portal.datasets.models import Dataset
from portal.datasets.services import image_ids
from portal.experiments import jobs
from portal.experiments.models import NAME_LENGTH, Bundle, Evaluation, Experiment, new_prefix
from portal.experiments.services.planning import plan
from portal.jobs.services import enqueue, training_queue


def launch(
    project: Project, dataset: Dataset, recipe: Recipe, user: Any, name: str = ""
) -> Experiment:
    return launch_together(project, dataset, {recipe.model: recipe}, user, name)[0]


def launch_together(
    project: Project,
    dataset: Dataset,
    recipes: Mapping[str, Recipe],
    user: Any,
    name: str = "",
    external: Dataset | None = None,
) -> list[Experiment]:
    """Queue every recipe on the same folds, or none of them."""
    studies = plan(dataset, recipes, external)
    group, experiments = uuid4(), []
    for variant, study in studies.items():
        if name:
            title = f"{name}: {variant}" if len(studies) > 1 else name
        else:
            title = f"{variant} on {dataset.name}"
        experiment = Experiment(
            project=project,
            name=title[:NAME_LENGTH],
            dataset=dataset,
            dataset_name=dataset.name,
            external=external,
            recipe=study.recipe.model_dump(mode="json"),
            task=study.task,
            classes=list(study.classes),
            prefix=new_prefix("experiments", project),
            folds_digest=_folds_digest(study),
            group=group,
            user=user,
        )
        storage.put(experiment.study_key, study.to_json(fingerprints=False).encode())
        experiments.append(experiment)
    with transaction.atomic():
        for experiment, study in zip(experiments, studies.values(), strict=True):
            _queue(experiment, study)
    return experiments


def _queue(experiment: Experiment, study: Study) -> None:
    project, user = experiment.project, experiment.user
    experiment.save()
    hashes = (sample.sha256 for sample in (*study.samples, *study.external))
    experiment.images.add(*image_ids(project, hashes))
    for planned in study.folds:
        fold = experiment.folds.create(number=planned.number)
        fold.job = enqueue(
            project,
            jobs.train_fold,
            queue=training_queue(study.recipe.device),
            title=f"{fold} of {experiment}",
            user=user,
            fold_id=fold.pk,
        )
        fold.save(update_fields=["job"])
    record(project, user, "launched the experiment", experiment)


def _folds_digest(study: Study) -> str:
    samples = [
        (s.name, s.sha256, s.labels, s.patient, s.source, s.duplicate_group) for s in study.samples
    ]
    contents = (samples, study.test_folds, study.recipe.split, study.versions)
    return hashlib.sha256(repr(contents).encode()).hexdigest()


@transaction.atomic
def evaluate(bundle: Bundle, dataset: Dataset, user: Any) -> Evaluation:
    """Queue a job that scores the model on the dataset."""
    evaluation = bundle.evaluations.create(dataset=dataset, dataset_name=dataset.name)
    evaluation.job = enqueue(
        bundle.project,
        jobs.evaluate_model,
        title=f"Evaluate {evaluation}",
        user=user,
        evaluation_id=evaluation.pk,
    )
    evaluation.save(update_fields=["job"])
    record(bundle.project, user, "evaluated", evaluation)
    return evaluation
