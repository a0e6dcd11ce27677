import shutil
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cxrcore.progress import silent
from portal.datasets.models import Dataset, Intake
from portal.datasets.services import class_counts, uploads
from portal.datasets.services.housekeeping import tidy
from tests.portal.datasets.support import (
    announce,
    decide,
    files_in,
    send_parts,
    stored,
    upload,
    url,
)


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    monkeypatch.setattr(uploads, "PART_BYTES", 20_000)


@pytest.mark.parametrize("form", ["folder", "class folders", "zip"])
def test_an_upload_imports_and_leaves_no_raw_file(client, run_jobs, few, tmp_path, form):
    files = files_in(few)
    if form == "class folders":
        files = {path.partition("/")[2]: data for path, data in files.items()}
    if form == "zip":
        files = {"a.ZIP": Path(shutil.make_archive(tmp_path / "a", "zip", few)).read_bytes()}
    dataset = upload(client, "Ward", files)
    run_jobs()
    decide(client, dataset)
    run_jobs()
    assert class_counts(dataset) == {"COVID-19": 4, "No finding": 4, "Pneumonia": 4}
    assert not stored("uploads")
    assert not Intake.objects.exists()


@settings(max_examples=10, suppress_health_check=list(HealthCheck))
@given(sizes=st.lists(st.sampled_from([0, 1, 19_999, 20_000, 45_000]), min_size=1, max_size=5))
def test_files_come_out_of_the_parts_as_they_went_in(client, sizes):
    files = {f"top/{n}/肺 {n}": (f"{n}abc".encode() * size)[:size] for n, size in enumerate(sizes)}
    dataset = upload(client, f"Set {Dataset.objects.count()}", files)
    with TemporaryDirectory() as folder:
        (top,) = uploads.unpack(dataset.intake, Path(folder), silent)
        assert files_in(top) == files


def test_a_broken_upload_sends_only_what_is_missing(client, few):
    files = files_in(few)
    opened = announce(client, "Ward", files).json()
    send_parts(client, opened, files, [0, 2])
    assert "have not arrived" in client.post(opened["url"]).text
    again = announce(client, "Ward", files).json()
    assert again["missing"] == [n for n in opened["missing"] if n not in (0, 2)]
    assert Dataset.objects.count() == 1


def test_other_files_under_the_same_name_start_afresh(client):
    files = {"a.png": b"first"}
    send_parts(client, announce(client, "Ward", files).json(), files, [0])
    assert announce(client, "Ward", {"b.png": b"other"}).json()["missing"] == [0]
    assert not stored("uploads")


def test_an_upload_never_replaces_a_dataset(client, dataset):
    assert "already a dataset called Ward" in announce(client, "Ward", {"a.png": b"x"}).text
    assert dataset.items.count() == 12


@pytest.mark.parametrize(
    "paths",
    [
        ["../a.png"],
        ["/a.png"],
        ["a/../../b.png"],
        ["..\\a.png"],
        ["C:a.png"],
        ["a\0.png"],
        ["\ud800.png"],
        [""],
        ["x" * 300],
        ["a", "a/b.png"],
        ["a/b.png", "a"],
        [],
    ],
)
def test_unusable_paths_are_refused(client, paths):
    assert announce(client, "Ward", dict.fromkeys(paths, b"x")).status_code == 400
    assert not Dataset.objects.exists()


@pytest.mark.parametrize(
    "body", ["", "[]", '{"name": "a"}', '{"name": "a", "files": [["a", -1, 0]]}']
)
def test_a_malformed_announcement_is_refused(client, body):
    assert client.post(url("upload"), body, content_type="text/plain").status_code == 400


def test_too_much_is_refused_before_a_byte_is_sent(client, settings):
    settings.MAX_UPLOAD_BYTES = 10
    assert "an upload takes up to" in announce(client, "Ward", {"a.png": bytes(11)}).text


@pytest.mark.parametrize(("number", "size"), [(0, 4), (0, 6), (1, 5), (1, 0), (0, 20_001)])
def test_only_the_promised_bytes_are_accepted(client, number, size):
    opened = announce(client, "Ward", {"a.png": bytes(5)}).json()
    assert client.put(f"{opened['url']}/{number}", bytes(size)).status_code == 400
    assert not stored("uploads")


def test_a_damaged_zip_is_named_and_can_be_discarded(client, run_jobs):
    dataset = upload(client, "Ward", {"scans.zip": b"PK\3\4 cut short"})
    run_jobs(check=False)
    assert "scans.zip is damaged" in client.get(url("detail", dataset.pk)).text
    client.post(url("delete", dataset.pk))
    assert not stored("uploads")


def test_abandoned_uploads_are_deleted_after_a_day(client):
    for name in ("Old", "New"):
        files = {"a.png": name.encode()}
        send_parts(client, announce(client, name, files).json(), files, [0])
    Intake.objects.filter(dataset__name="Old").update(touched=timezone.now() - timedelta(hours=25))
    tidy()
    assert stored("uploads") == [f"{Dataset.objects.get(name='New').upload_prefix}/0"]
    assert Dataset.objects.count() == 1
