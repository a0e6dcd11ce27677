"""What other apps have made from a dataset outlasts any change to it."""

from cxrcore.imaging import read_radiograph
from cxrcore.registry import get_plugin
from cxrcore.studies.plan import Study
from portal.annotation.models import ReadingStudy
from portal.datasets.models import Dataset
from portal.datasets.services import import_paths, open_image
from portal.datasets.services.housekeeping import tidy
from portal.experiments.services import launch
from portal.jobs.models import Job
from portal.storage import StoredFile
from tests.portal.datasets.support import stored, url


def test_an_experiment_keeps_its_labels_and_images(client, run_jobs, project, manager, phantoms):
    dataset = import_paths(project, "Ward", [phantoms])
    recipe = get_plugin("darkcovidnet-modified").recipe("smoke", folds=2)
    experiment = launch(project, dataset, recipe, manager)
    Job.objects.update(state="cancelled")  # what is frozen does not depend on training
    frozen = StoredFile(experiment.study_key).read_bytes()

    client.post(url("classes", dataset.pk), {"class": "COVID-19", "new_name": "Pneumonia"})
    client.post(url("edit", dataset.pk), {"action": "exclude", "everything": "on"})
    client.post(url("delete", dataset.pk))
    run_jobs()

    assert not Dataset.objects.exists()
    assert StoredFile(experiment.study_key).read_bytes() == frozen
    study = Study.from_json(frozen.decode(), lambda sha256: open_image(project, sha256))
    assert len(study.samples) == len(stored("images")) == 60
    assert all(read_radiograph(sample.file).sha256() == sample.sha256 for sample in study.samples)
    assert client.get(url("thumbnail", study.samples[0].sha256)).status_code == 200
    assert "COVID-19" in study.classes
    assert client.get(experiment.get_absolute_url(), follow=True).status_code == 200

    experiment.delete()
    tidy()
    run_jobs()
    assert not stored("images")


def test_a_dataset_with_a_reading_study_is_not_deleted(client, project, dataset):
    ReadingStudy.objects.create(project=project, dataset=dataset, name="Second opinion")
    assert "has reading studies" in client.post(url("delete", dataset.pk), follow=True).text
    assert dataset.items.count() == 12
