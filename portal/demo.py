"""The project that a first start opens with: synthetic radiographs, and one short experiment."""

from django.contrib.auth.models import User

from cxrcore.registry import get_plugin
from portal.accounts.services import create_project
from portal.jobs.run import JobRun
from portal.jobs.services import enqueue

IMAGES = 180  # with half as many, a fold sometimes learns nothing
DATASET = "Synthetic phantoms"


def create_demo() -> None:
    admin = User.objects.get(username="admin")
    project = create_project(
        "Demo", admin, "Synthetic phantom radiographs to try things on. None is of a real person."
    )
    enqueue(project, seed, title="Draw and import synthetic phantoms", user=admin)


def seed(run: JobRun) -> None:
    from cxr_phantoms import write_phantoms
    from portal.datasets.services import import_paths
    from portal.experiments.services import launch

    project, user = run.job.project, run.job.user
    assert project
    folder = write_phantoms(run.folder / "phantoms", IMAGES, size=512, boxes=True)
    dataset = import_paths(project, DATASET, [folder], user)
    recipe = get_plugin("darkcovidnet-modified").recipe("smoke", folds=2, epochs=20, device="cpu")
    with run.finish():
        launch(project, dataset, recipe, user, name="Synthetic demo")
