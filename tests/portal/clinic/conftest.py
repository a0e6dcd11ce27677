import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from portal.clinic.services import clinics, publishing
from portal.experiments.bundles import store_bundle

CLEAN_AUDIT = {"shortcut": False, "complete": True, "classes": {"COVID-19": {"shortcut": False}}}


@pytest.fixture
def bundle_of(project):
    """Stores a run's final model, with an audit that the release gate has no quarrel with."""

    def store(run, **card):
        bundle = store_bundle(project, run / "final")
        bundle.card |= {"audit": CLEAN_AUDIT, **card}
        bundle.save()
        return bundle

    return store


@pytest.fixture
def bundle(bundle_of, classifier_run):
    return bundle_of(classifier_run)


@pytest.fixture
def release(bundle):
    return publishing.publish(bundle, "chest")


class Api(Client):
    def __init__(self, clinic):
        self.clinic, self.secret = clinic, clinics.issue_key(clinic)
        super().__init__(headers={"Authorization": f"Bearer {self.secret}"})

    def predict(self, data, name="film.png", **fields):
        return self.post("/api/v1/predict", {"image": SimpleUploadedFile(name, data), **fields})

    def send_batch(self, files, **fields):
        images = [SimpleUploadedFile(name, data) for name, data in files.items()]
        return self.post("/api/v1/batches", {"images": images, **fields})


@pytest.fixture
def api(project):
    return Api(clinics.add_clinic(project, "North"))


@pytest.fixture
def other_api(project):
    return Api(clinics.add_clinic(project, "South"))


@pytest.fixture
def foreign_api(other_project):
    return Api(clinics.add_clinic(other_project, "North"))
