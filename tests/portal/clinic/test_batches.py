import csv
import io
import zipfile

import pytest

from cxr_phantoms import CLASSES
from cxrcore.inference.card import ModelName, Result
from portal import storage
from portal.clinic.models import Batch, Call, Row
from portal.clinic.services import batches, publishing
from portal.clinic.services.worklist import risk
from portal.jobs import services as jobs
from tests.inference.films import chest, dicom, noise, png

FILMS = {f"film-{n}.png": png(chest(n, CLASSES[n % 3], 128)) for n in range(6)}


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def waiting_files():
    return list(storage.keys("uploads"))


def test_a_batch_becomes_a_worklist_with_each_bad_file_by_itself(release, api, run_jobs):
    inside = FILMS | {"sub/IM1": dicom(chest()), "__MACOSX/._a.png": b"", "cut.png": b"\x89PNG"}
    sent = {
        "ward.zip": zipped(inside),
        "noise.png": png(noise()),
        "empty.png": b"",
        "bad.zip": b"x",
    }
    response = api.send_batch(sent)
    assert (response.status_code, response.json()["state"]) == (202, "queued")
    assert api.get(f"{response['Location']}/csv").status_code == 409
    run_jobs()
    results = api.get(response["Location"]).json()["results"]
    answered, others = results[:7], results[7:]
    risks = [result["risk"] for result in answered]
    assert risks == sorted(risks, reverse=True)
    assert {result["file"]: result["status"] for result in others} == {
        "ward.zip/cut.png": "error",
        "noise.png": "rejected",
        "empty.png": "error",
        "bad.zip": "error",
    }
    for result in answered:
        alone = api.predict(inside[result["file"].removeprefix("ward.zip/")]).json()
        assert result["probabilities"] == pytest.approx(alone["probabilities"], abs=1e-5)
        assert result["risk"] == pytest.approx(1 - alone["probabilities"]["No finding"], abs=1e-5)
    assert Call.objects.filter(channel="batch").count() == 11
    assert not waiting_files()


def test_file_names_stay_text_in_the_csv_and_the_report(release, api, run_jobs):
    film = FILMS["film-0.png"]
    url = api.send_batch({"=1+1.png": film, "<b>肺.png": film})["Location"]
    run_jobs()
    rows = list(csv.DictReader(io.StringIO(api.get(f"{url}/csv").text)))
    assert [row["file"] for row in rows] == ["'=1+1.png", "<b>肺.png"]
    assert float(rows[0]["risk"]) == pytest.approx(1 - float(rows[0]["p(No finding)"]), abs=1e-5)
    report = api.get(f"{url}/report", headers={"Accept": "text/html"}).text
    assert "&lt;b&gt;肺.png" in report
    assert "not a medical device" in report


def test_a_batch_keeps_the_version_that_it_was_sent_to(release, bundle, api, run_jobs):
    url = api.send_batch(FILMS)["Location"]
    publishing.publish(bundle)
    run_jobs()
    assert {result["model"]["version"] for result in api.get(url).json()["results"]} == {"1"}


def test_a_clinic_reaches_only_its_own_batches(release, api, other_api, run_jobs):
    url = api.send_batch(FILMS)["Location"]
    run_jobs()
    assert [other_api.get(url + end).status_code for end in ("", "/csv", "/report")] == [404] * 3
    assert other_api.delete(url).status_code == 404
    assert (len(api.get("/api/v1/batches").json()), other_api.get("/api/v1/batches").json()) == (
        1,
        [],
    )
    assert api.delete(url).status_code == 204
    assert not Row.objects.exists()


def test_no_image_outlives_a_batch_that_is_deleted_cancelled_or_failed(release, api, run_jobs):
    api.delete(api.send_batch(FILMS)["Location"])
    assert not waiting_files()

    api.send_batch(FILMS)
    batches.discard_abandoned_uploads()
    assert len(waiting_files()) == len(FILMS)
    job = Batch.objects.get().job
    jobs.cancel(job)
    batches.discard_abandoned_uploads()
    assert not waiting_files()
    jobs.retry(job)
    assert "Send them again" in run_jobs(check=False)[0].error

    api.send_batch({"empty.zip": zipped({})})
    assert "no images" in run_jobs(check=False)[0].error
    assert not waiting_files()


def test_a_clinic_cannot_fill_the_queue(release, api, other_api, monkeypatch):
    monkeypatch.setattr(batches, "WAITING_BATCHES", 1)
    statuses = [sender.send_batch(FILMS).status_code for sender in (api, api, other_api)]
    assert statuses == [202, 429, 202]


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        ({"normal": 0.4, "viral": 0.3, "bacterial": 0.3}, 0.6),
        ({"Other": 0.9, "COVID-19": 0.1}, 0.1),
        ({"viral": 0.7, "bacterial": 0.3}, 0.7),
    ],
)
def test_risk_is_the_probability_of_any_finding(probabilities, expected):
    label, model = next(iter(probabilities)), ModelName(name="m", version="1")
    result = Result(file="", status="ok", label=label, probabilities=probabilities, model=model)
    assert risk(result) == expected
