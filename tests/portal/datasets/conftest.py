import shutil

import pytest

from cxr_phantoms import write_phantoms
from portal.datasets.services import import_paths


@pytest.fixture(scope="session")
def few(once):
    """Twelve synthetic images in class folders, four a class."""
    return once("few-phantoms", lambda folder: write_phantoms(folder, 12, size=128))


@pytest.fixture(scope="session")
def few_boxed(once):
    return once(
        "few-boxed", lambda folder: write_phantoms(folder, 12, size=128, boxes=True, seed=1)
    )


@pytest.fixture
def root(settings, tmp_path):
    """The one allowed server folder."""
    (folder := tmp_path / "incoming").mkdir()
    settings.SERVER_FOLDERS = [folder.resolve()]
    return folder


@pytest.fixture
def ward(root, few):
    """A copy of `few` that a test may change, inside the allowed folder."""
    return shutil.copytree(few, root / "ward")


@pytest.fixture
def dataset(project, manager, few):
    return import_paths(project, "Ward", [few], manager)


@pytest.fixture
def boxed(project, manager, few_boxed):
    return import_paths(project, "Lesions", [few_boxed], manager)


@pytest.fixture
def client(client_for, manager):
    return client_for(manager)
