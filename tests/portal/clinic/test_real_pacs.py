"""A real `cxr listen` on a fresh installation, between DCMTK's storescu and Orthanc."""

import json
import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests

from tests.inference.films import PATIENT, chest, dciodvfy_errors, dicom
from tests.support import free_port, require_program, wait_until


@contextmanager
def orthanc(folder, dicom_port, listener_port):
    program, port = require_program("Orthanc", f"{os.environ['PATH']}:/usr/sbin"), free_port()
    config = {
        "StorageDirectory": str(folder / "orthanc"),
        "IndexDirectory": str(folder / "orthanc"),
        "HttpPort": port,
        "DicomPort": dicom_port,
        "DicomModalities": {"cxrlab": ["CXRLAB", "127.0.0.1", listener_port]},
        "DicomAlwaysAllowStore": False,
    }
    (folder / "orthanc.json").write_text(json.dumps(config))

    def call(path, body=None):
        method = "GET" if body is None else "POST"
        response = requests.request(method, f"http://127.0.0.1:{port}{path}", data=body, timeout=60)
        response.raise_for_status()
        return response

    def ready():
        with suppress(requests.RequestException):
            return call("/system")

    with subprocess.Popen([program, folder / "orthanc.json"]) as process:
        try:
            wait_until(ready)
            yield call
        finally:
            process.kill()


@pytest.mark.services
def test_an_acknowledged_image_survives_a_kill_and_its_results_join_the_study(
    installation, detector_run, tmp_path
):
    # pynetdicom installs a storescu too, so DCMTK's is found beside a tool that only it has.
    storescu = Path(require_program("dsrdump")).with_name("storescu")
    port, pacs_port = free_port(), free_port()
    first, second = (dicom(chest(n), StudyInstanceUID=f"1.2.{n}") for n in (1, 2))
    (tmp_path / "first.dcm").write_bytes(first)

    def listen():
        allowed = ("--allow", "XRAY@127.0.0.1", "--allow", "ORTHANC")
        process = installation.start(
            "listen", "--port", port, *allowed, "--send-to", f"ORTHANC@127.0.0.1:{pacs_port}"
        )
        wait_until(lambda: "Listening" in process.output or process.popen.poll(), 240)
        return process

    def store(title):
        command = [storescu, "-aet", title, "-aec", "CXRLAB", "127.0.0.1", str(port), "first.dcm"]
        return subprocess.run(command, cwd=tmp_path).returncode

    process = listen()
    assert store("STRANGER") != 0
    assert store("XRAY") == 0
    process.kill()
    installation.admin("publish_model", detector_run / "final", "--reason", "A test")
    process = listen()
    wait_until(lambda: "2 results wait" in process.output, 120)

    with orthanc(tmp_path, pacs_port, port) as pacs:
        pacs("/instances", first)
        pacs("/modalities/cxrlab/store", pacs("/instances", second).json()["ID"])
        wait_until(lambda: len(pacs("/instances").json()) == 6, 120)
        studies = pacs("/studies?expand").json()
        assert [len(study["Series"]) for study in studies] == [3, 3]
        assert {study["PatientMainDicomTags"]["PatientName"] for study in studies} == {PATIENT}
        for series in pacs("/series?expand").json():
            if series["MainDicomTags"]["Modality"] != "CR":
                (instance,) = series["Instances"]
                (tmp_path / "result.dcm").write_bytes(pacs(f"/instances/{instance}/file").content)
                assert dciodvfy_errors(tmp_path / "result.dcm") == []
                pacs("/modalities/cxrlab/store", instance)
        wait_until(lambda: not list(installation.home.glob("spool/*/*/*.dcm")))
    assert process.stop() == 0
    assert process.output.count("An image from") == 2
    assert "MRN" not in process.output
