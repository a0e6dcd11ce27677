"""Schemathesis against a real server, set up by the two commands alone."""

import pytest
import requests
import schemathesis
from django.core.management import call_command

from tests.inference.films import chest, dicom, noise, png
from tests.portal.fuzzing import fuzz
from tests.support import wait_until


def test_the_schema_is_valid_and_has_no_warnings(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    assert "/api/v1/predict" in (tmp_path / "schema.yaml").read_text()


@pytest.mark.services
def test_answers_and_errors_keep_to_the_schema(installation, detector_run, tmp_path):
    key = installation.admin("add_clinic", "North").stdout.split()[-1]
    installation.admin("publish_model", detector_run / "final", "--reason", "A test")
    server = installation.serve("--no-demo")
    api, headers = f"{server.url}/api/v1", {"Authorization": f"Bearer {key}"}
    schema = schemathesis.openapi.from_url(f"{api}/schema", timeout=120)

    def call(method, path, batch="", **options):
        url = api + path.format(batch=batch)
        response = requests.request(method, url, headers=headers, timeout=120, **options)
        response.raise_for_status()
        schema[f"/api/v1{path}"][method].validate_response(response)
        return response

    # Random bytes are never a radiograph, so the good answers are checked with real requests.
    everything = {"overlay": True, "dicom": True, "min_score": 0}
    answer = call("POST", "/predict", files={"image": dicom(chest())}, data=everything).json()
    assert answer["status"] == "ok"
    assert answer["boxes"]
    assert call("POST", "/predict", files={"image": png(noise())}).json()["status"] == "rejected"
    files = [("images", data) for data in (png(chest()), b"text")]
    batch = call("POST", "/batches", files=files).json()["id"]
    wait_until(lambda: call("GET", "/batches/{batch}", batch).json()["state"] == "done", 240)
    for path in (
        "/batches/{batch}/csv",
        "/batches/{batch}/report",
        "/batches",
        "/models",
        "/requests",
    ):
        call("GET", path, batch)

    fuzz(server.url, key, tmp_path, "--exclude-path-regex", "/(projects|plugins)")
    assert "Traceback" not in server.output
