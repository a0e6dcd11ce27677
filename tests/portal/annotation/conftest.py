import pytest

from cxr_phantoms import write_phantoms
from portal.datasets.services import import_paths
from tests.portal.annotation.support import start


@pytest.fixture
def dataset(project, manager, once):
    """Six synthetic chests in class folders, so that their names give their labels away."""
    folder = once("six-phantoms", lambda folder: write_phantoms(folder, 6, size=128))
    return import_paths(project, "Ward four", [folder], manager)


@pytest.fixture
def study(dataset, reader, reader2):
    return start(dataset, [reader, reader2])


@pytest.fixture
def ravi(client_for, reader):
    return client_for(reader)


@pytest.fixture
def rosa(client_for, reader2):
    return client_for(reader2)


@pytest.fixture
def maria(client_for, manager):
    return client_for(manager)
