import pytest

from portal.datasets.services import import_paths
from portal.datasets.services.counts import count_patients


@pytest.mark.realdata
def test_the_lesion_set_imports_with_its_published_counts(project, real_data):
    dataset = import_paths(project, "Lesions", [real_data / "covid-lesions"])
    assert (dataset.items.count(), count_patients(dataset), dataset.report["boxes"]) == (
        60,
        42,
        111,
    )
