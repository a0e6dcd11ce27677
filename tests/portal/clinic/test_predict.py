import io
import json
from base64 import b64decode
from contextlib import ExitStack

import pydicom
import pytest
from django.core import serializers
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from cxrcore import DISCLAIMER
from portal import storage
from portal.clinic.models import Call, Clinic, Key
from portal.clinic.services import clinics, limits, publishing
from tests.inference.films import chest, dicom, noise, png

FILM = png(chest())


def problem(response):
    body = response.json()
    assert set(body) == {"error"}
    assert set(body["error"]) == {"code", "message"}
    return response.status_code, body["error"]["code"]


@pytest.mark.parametrize("run", ["classifier_run", "detector_run"])
def test_cli_page_rest_and_dicom_give_the_same_answer(
    run, request, bundle_of, api, cxr, client_for, reader, tmp_path
):
    run = request.getfixturevalue(run)
    publishing.publish(bundle_of(run), "chest")
    (tmp_path / "film.png").write_bytes(FILM)
    (cli,) = json.loads(cxr("predict", run / "final", tmp_path / "film.png", "--json").stdout)
    page = client_for(reader).post(
        "/projects/chest/clinic/predict/", {"images": SimpleUploadedFile("film.png", FILM)}
    )
    answers = [
        api.predict(FILM).json(),
        api.predict(dicom(chest()), "film").json(),
        page.context["result"].model_dump(mode="json"),
    ]
    assert cli["status"] == "ok"
    for answer in answers:
        for field in ("status", "label", "unclear", "probabilities", "boxes", "warnings"):
            assert answer[field] == cli[field]
        assert (answer["model"]["name"], answer["model"]["version"]) == ("chest", "1")
        assert DISCLAIMER in answer["model"]["limits"]


def test_boxes_and_overlay_are_in_the_sent_images_pixels(bundle_of, detector_run, api):
    publishing.publish(bundle_of(detector_run))
    small = api.predict(FILM, min_score=0).json()
    large = api.predict(png(chest().repeat(3, 0).repeat(2, 1)), min_score=0, overlay=True).json()
    scaled = [edge * by for edge, by in zip(small["boxes"][0]["xyxy"], (2, 3, 2, 3), strict=True)]
    assert large["boxes"][0]["xyxy"] == pytest.approx(scaled, abs=3)
    assert Image.open(io.BytesIO(b64decode(large["overlay"]))).size == (512, 768)
    assert "overlay" not in small


def test_dicom_results_come_on_request(release, api):
    files = api.predict(dicom(chest(), StudyInstanceUID="1.2.3"), dicom=True).json()["dicom"]
    read = {kind: pydicom.dcmread(io.BytesIO(b64decode(text))) for kind, text in files.items()}
    assert read["structured_report"].Modality == "SR"
    assert read["secondary_capture"].StudyInstanceUID == "1.2.3"
    assert problem(api.predict(b64decode(files["secondary_capture"]))) == (400, "bad_request")
    assert problem(api.predict(FILM, dicom=True)) == (400, "bad_request")


@pytest.mark.parametrize(
    "data", [png(noise()), dicom(chest(), ViewPosition="LL")], ids=["png", "dcm"]
)
def test_what_is_no_frontal_chest_gets_no_diagnosis(release, api, data):
    answer = api.predict(data, overlay=True, dicom=True).json()
    assert (answer["status"], answer["label"], answer["probabilities"]) == ("rejected", None, {})
    assert answer["reason"]
    assert not {"overlay", "dicom"} & set(answer)


def test_bad_requests_share_one_shape(release, api, monkeypatch):
    url = "/api/v1/predict"
    two = [SimpleUploadedFile(name, FILM) for name in "ab"]
    assert problem(api.post(url, {})) == (400, "bad_request")
    assert problem(api.post(url, {"image": two})) == (400, "bad_request")
    assert problem(api.predict(b"")) == (400, "bad_request")
    assert problem(api.predict(FILM[:300])) == (400, "bad_request")
    assert problem(api.predict(FILM, min_score="nan")) == (400, "bad_request")
    assert problem(api.predict(FILM, model="other")) == (404, "not_found")
    assert problem(api.post(f"{url}?model=other", {"image": two[0]})) == (404, "not_found")
    assert problem(api.post("/api/v1/predicts")) == (404, "not_found")
    assert problem(api.get(url)) == (405, "method_not_allowed")
    assert problem(api.predict(b"Dear colleague")) == (415, "unsupported_media_type")
    assert problem(api.post(url, FILM, "image/png")) == (415, "unsupported_media_type")
    assert problem(api.predict(dicom(chest(), Rows=20000, Columns=20000))) == (413, "too_large")
    monkeypatch.setattr("portal.clinic.api.predict.MAX_BYTES", 1000)
    assert problem(api.predict(bytes(100_000))) == (413, "too_large")


def test_only_a_live_key_of_an_active_clinic_gets_an_answer(release, api, client, manager):
    client.force_login(manager)
    for headers in ({}, {"Authorization": "Bearer cxrc_guess"}):
        response = client.post("/api/v1/predict", headers=headers)
        assert problem(response) == (401, "unauthorized")
        assert response["WWW-Authenticate"] == "Bearer"
    Clinic.objects.update(suspended=True)
    assert problem(api.predict(FILM)) == (403, "forbidden")
    clinics.revoke_key(Key.objects.get())
    assert problem(api.predict(FILM)) == (401, "unauthorized")


def test_a_key_reaches_only_its_own_projects_models(release, api, foreign_api):
    assert [model["name"] for model in api.get("/api/v1/models").json()] == ["chest"]
    assert foreign_api.get("/api/v1/models").json() == []
    assert problem(foreign_api.predict(FILM)) == (503, "unavailable")
    assert problem(foreign_api.predict(FILM, model="chest")) == (404, "not_found")


def test_a_key_over_its_rate_is_told_how_long_to_wait(release, api, other_api):
    Clinic.objects.update(requests_per_minute=1)
    assert api.get("/api/v1/models").status_code == 200
    refused = api.predict(FILM)
    assert problem(refused) == (429, "rate_limited")
    assert 1 <= int(refused["Retry-After"]) <= 60
    assert other_api.predict(FILM).status_code == 200


def test_the_allowance_comes_back_with_time(monkeypatch):
    limit, now = limits.RateLimit(), [0.0]
    monkeypatch.setattr(limits.time, "monotonic", lambda: now[0])
    assert [limit.wait("key", 2) for _ in range(4)] == [0, 0, 30, 30]
    now[0] = 3600
    assert [limit.wait("key", 2) for _ in range(3)] == [0, 0, 30]


@pytest.mark.parametrize("admitted", [1, 2], ids=["no room to wait", "waited too long"])
def test_overload_is_refused_and_then_passes(release, api, monkeypatch, admitted):
    monkeypatch.setattr(limits, "admission", limits.Admission(1, admitted, patience=0.01))
    with ExitStack() as busy:
        busy.enter_context(limits.admission.turn())
        refused = api.predict(FILM)
    assert problem(refused) == (503, "unavailable")
    assert refused["Retry-After"] == "1"
    assert api.predict(FILM).status_code == 200


def test_a_clinic_sees_only_its_own_requests(release, api, other_api):
    label = api.predict(FILM).json()["label"]
    api.predict(b"text")
    other_api.predict(png(noise()))
    log = api.get("/api/v1/requests").json()
    assert [(line["outcome"], line["label"]) for line in log] == [("error", ""), ("ok", label)]
    assert (log[1]["model"], log[1]["version"]) == ("chest", "1")
    assert api.get("/api/v1/requests", {"before": log[0]["id"]}).json() == log[1:]


def test_nothing_of_the_patient_or_the_key_is_kept(release, api):
    before = set(storage.keys(""))
    assert api.predict(dicom(chest()), "Mueller.dcm").json()["file"] == "Mueller.dcm"
    assert set(storage.keys("")) == before
    kept = serializers.serialize("json", [Call.objects.get(), Key.objects.get()])
    assert not any(text in kept for text in ("Mueller", "Zo", "MRN", api.secret))


def test_a_clinic_that_opts_in_leaves_its_chests_without_headers(release, api):
    Clinic.objects.update(keep_images=True)
    api.predict(dicom(chest()))
    api.predict(png(noise()))
    (key,) = storage.keys(api.clinic.kept_prefix)
    kept = pydicom.dcmread(io.BytesIO(storage.StoredFile(key).read_bytes()))
    assert (kept.pixel_array == chest()).all()
    assert "PatientName" not in kept


def test_a_warm_call_makes_three_queries(release, api, django_assert_num_queries):
    api.predict(FILM)
    with django_assert_num_queries(3):
        api.predict(FILM)


def test_the_usual_slips_with_curl_are_told_their_fix(release, api):
    forgot_at = api.post("/api/v1/predict", {"image": "chest.dcm"})
    raw_body = api.post("/api/v1/predict", b"DICM", "application/dicom")
    assert (forgot_at.status_code, raw_body.status_code) == (400, 415)
    assert "put @ before" in forgot_at.json()["error"]["message"]
    assert "-F image=@" in raw_body.json()["error"]["message"]
