from pathlib import Path

import pytest

from portal import environment
from portal.datasets.models import Export
from tests.portal.datasets.support import decide, files_in, stored, upload, url


@pytest.mark.services
def test_a_dataset_s_whole_life_needs_no_shared_disk(client, run_jobs, settings, s3, few):
    bucket = environment.storage(s3.new_storage(), Path())
    settings.STORAGES = {**settings.STORAGES, "default": bucket}
    dataset = upload(client, "Ward", files_in(few))
    run_jobs()
    decide(client, dataset)
    run_jobs()
    assert (len(stored("images")), stored("uploads")) == (12, [])

    sha256 = dataset.items.earliest("pk").image.sha256
    assert client.get(url("thumbnail", sha256)).status_code == 200
    assert client.get(url("thumbnail", "0" * 64)).status_code == 404
    client.post(url("export", dataset.pk), {"format": "csv"})
    run_jobs()
    export = Export.objects.get()
    assert len(client.get(url("export-file", export.pk)).getvalue()) == export.size

    client.post(url("delete", dataset.pk))
    run_jobs()
    assert not stored("")
    assert not (settings.CXR_HOME / "files").exists()
