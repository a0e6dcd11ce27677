"""Schemathesis against a real server, set up by the two commands alone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import requests
import schemathesis
from django.core.management import call_command

from tests.inference.films import chest, dicom, noise, png
from tests.support import wait_until

NEW_TOKEN = (
    "from portal.accounts.tokens import create_token; print(create_token(User.objects.get(), 'a'))"
)
CONFIG = """
[checks]
# The schema can say that a field is a file, but not that its bytes are a radiograph.
positive_data_acceptance.enabled = false

[parameters]
"path.project" = "clinics"

[[operations]]
include-path-regex = "/(projects|plugins)"
headers = { Authorization = "Bearer ${TOKEN}" }

[[operations]]
exclude-path-regex = "/(projects|plugins)"
headers = { Authorization = "Bearer ${KEY}" }
"""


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

    token = installation.admin("shell", "--command", NEW_TOKEN).stdout.split()[-1]
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    fuzzed = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{api}/schema"),
            *("--max-examples", "10", "--seed", "1"),
            *("--phases", "coverage,fuzzing", "--suppress-health-check", "all"),
            *("--request-timeout", "120", "--no-color"),
        ],
        cwd=tmp_path,
        env=os.environ | {"KEY": key, "TOKEN": token},
        capture_output=True,
        text=True,
    )
    print(fuzzed.stdout, fuzzed.stderr)
    assert fuzzed.returncode == 0
    assert "Traceback" not in server.output
