import pytest
from django.apps import apps

from portal import storage
from portal.accounts.models import Event, Project
from portal.accounts.trail import record
from portal.clinic.models import Batch, PublishedModel
from portal.clinic.services import clinics, publishing
from portal.datasets.services import actions, import_paths
from portal.experiments.services import evaluate
from portal.jobs.models import Job
from tests.portal.annotation import support as reading
from tests.portal.experiments.conftest import borrow, dataset, finished, start  # noqa: F401


@pytest.fixture
def delete(administrator, client_for):
    def post(name="Chest study"):
        return client_for(administrator).post("/projects/chest/delete", {"name": name}, follow=True)

    return post


def rows_by_table():
    ours = [m for m in apps.get_models(True) if m.__module__.startswith("portal.")]
    return {model._meta.label: count for model in ours if (count := model.objects.count())}


def test_a_project_goes_with_all_its_rows_and_files_and_nothing_of_anothers(
    delete,
    project,
    finished,  # noqa: F811
    manager,
    reader,
    other_project,
    phantoms,
    run_jobs,
):
    reading.start(finished.dataset, [reader])
    evaluate(finished.bundle, finished.dataset, manager)
    actions.start_export(finished.dataset, "csv", manager)
    run_jobs()
    clinic = clinics.add_clinic(project, "North")
    release = publishing.publish(finished.bundle, "chest", reason="To be deleted.")
    batch = Batch.objects.create(project=project, clinic=clinic, release=release, uploads=["a"])
    for prefix in (clinic.kept_prefix, batch.prefix, finished.dataset.upload_prefix):
        storage.put(f"{prefix}/0", b"pixels")
    ours, before = set(storage.keys("")), rows_by_table()
    import_paths(other_project, "The same pictures", [phantoms], None)
    theirs = set(storage.keys("")) - ours
    added = {table: n - before.get(table, 0) for table, n in rows_by_table().items()}

    assert "Retire it first" in delete().text
    PublishedModel.objects.update(live=None)
    assert "Chest study is deleted" in delete().text
    run_jobs()

    assert set(storage.keys("")) == theirs != set()
    Event.objects.filter(project=None).delete()
    Job.objects.filter(project=None).delete()
    added["accounts.Project"] = 1
    assert rows_by_table() == {table: n for table, n in added.items() if n}


def test_the_trail_outlives_its_project(delete, project, manager, run_jobs):
    record(project, manager, "exported the dataset", "Ward")
    delete()
    run_jobs()
    assert list(map(str, Event.objects.all())) == [
        "ada deleted the project Chest study",
        "maria exported the dataset Ward (in Chest study)",
    ]


def test_a_wrong_name_or_a_running_job_deletes_nothing(delete, project):
    assert "nothing was deleted" in delete("Chest").text
    Job.objects.create(project=project, state="running")
    assert "jobs in progress" in delete().text
    assert Project.objects.get() == project
