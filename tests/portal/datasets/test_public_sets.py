import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from django.utils.html import escape

from cxrcore.datasets import download
from portal.datasets.models import Dataset
from portal.jobs import services as jobs
from tests.portal.datasets.support import url

KERMANY = download.CATALOGUE["kermany"]
REQUEST = {"name": "Children", "public_set": "kermany", "accept": "on"}


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    """A folder served on loopback in place of the public host."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        local = partial(download.download, base_url=f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(download, "download", local)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path
        server.shutdown()


def test_origin_and_terms_are_shown_and_must_be_accepted(client):
    page = client.post(url("public-set"), REQUEST | {"accept": ""}).text
    for public in download.CATALOGUE.values():
        assert escape(public.origin) in page
        assert escape(public.terms) in page
    assert not Dataset.objects.exists()


def test_a_download_that_failed_can_be_retried_and_keeps_its_credit(client, run_jobs, mirror, few):
    client.post(url("public-set"), REQUEST)
    (job,) = run_jobs(check=False)
    assert "Cannot download http://127.0.0.1" in job.error

    (archive := mirror / KERMANY.archive.path).parent.mkdir(parents=True)
    with zipfile.ZipFile(archive, "w") as zipped:
        for n, image in enumerate(sorted(few.rglob("*.png"))[:4]):
            name = f"NORMAL/IM-000{n}-0001" if n % 2 else f"PNEUMONIA/person{n}_virus_1"
            zipped.write(image, f"top/dataset/train/{name}.jpeg")
    jobs.retry(job)
    run_jobs()
    dataset = Dataset.objects.ready().get()
    assert dataset.items.filter(split="train", patient_known=True).count() == 4
    assert KERMANY.terms in client.get(url("report", dataset.pk)).text
